import json

import pytest

from figureground.data.layouts import annotations
from figureground.errors import FiguregroundError


def coco(**changes):
    box = {"image_id": 7, "category_id": 3, "bbox": [2, 4, 10, 6]} | changes
    images = [{"id": 7, "file_name": "a.png", "width": 40, "height": 40}]
    categories = [{"id": 3, "name": "stop"}]
    return json.dumps({"images": images, "categories": categories, "annotations": [box]})


def test_coco_boxes_follow_a_resized_image(tmp_path, write_images):
    write_images(tmp_path, "images/a.png")
    (tmp_path / "boxes.json").write_text(coco())
    (scene,) = annotations.scan(tmp_path, tmp_path / "cache")
    assert (scene.file, scene.labels) == (tmp_path / "images/a.png", ("stop",))
    assert scene.in_pixels(20, 20).tolist() == [[1, 2, 6, 5]]
    with pytest.raises(FiguregroundError, match="as a viewer shows it"):
        scene.in_pixels(20, 30)


@pytest.mark.parametrize(
    ("changes", "message"),
    [({"bbox": [1, 2, 3]}, "annotations.0.bbox"), ({"category_id": 9}, "not listed")],
)
def test_a_wrong_coco_box_is_named(tmp_path, write_images, changes, message):
    write_images(tmp_path, "a.png")
    (tmp_path / "boxes.json").write_text(coco(**changes))
    with pytest.raises(FiguregroundError, match=message):
        annotations.scan(tmp_path / "boxes.json", tmp_path / "cache")


def test_yolo_takes_the_held_out_split_and_its_empty_images(tmp_path, write_images):
    write_images(tmp_path, "images/train/t.png", "images/val/a.png", "images/val/empty.png")
    (tmp_path / "labels/val").mkdir(parents=True)
    (tmp_path / "labels/val/a.txt").write_text("1 0.5 0.25 0.2 0.5\n")
    (tmp_path / "data.yaml").write_text("names: [yes, no]")
    full, empty = annotations.scan(tmp_path, tmp_path / "cache")
    assert (full.labels, empty.labels) == (("no",), ())
    assert full.in_pixels(100, 20).tolist() == [[40, 0, 60, 10]]
    (tmp_path / "labels/val/a.txt").write_text("\n1 50 25 20 50\n")
    with pytest.raises(FiguregroundError, match=r"a\.txt, line 2"):
        annotations.scan(tmp_path, tmp_path / "cache")


def test_class_folders_have_no_boxes(tmp_path, write_images):
    assert annotations.scan(write_images(tmp_path, "a/1.png", "b/2.png"), tmp_path / "c") is None


def scanned(source):
    return {s.file.name: s.labels for s in annotations.scan(source, source.parent / "cache")}


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"attributes": {"rotation": 30.0}}, "is rotated"),
        ({"bbox": [0.1, 0.1, 0.5, 0.5]}, "is in shares"),
        ({"bbox": [50, 4, 10, 6]}, "lies outside"),
    ],
)
def test_a_coco_box_that_cannot_be_scored_is_refused(tmp_path, write_images, changes, message):
    (write_images(tmp_path, "a.png") / "boxes.json").write_text(coco(**changes))
    with pytest.raises(FiguregroundError, match=rf"a box of 'a\.png' {message}"):
        scanned(tmp_path)


def test_an_ignored_coco_box_is_neither_right_nor_wrong(tmp_path, write_images):
    (write_images(tmp_path, "a.png") / "boxes.json").write_text(coco(ignore=1))
    assert annotations.scan(tmp_path, tmp_path)[0].crowds == (True,)


@pytest.mark.parametrize(
    ("key", "row", "message"),
    [
        ("images", {"id": 7, "file_name": "b.png"}, "repeats the image id '7'"),
        ("images", {"id": 8, "file_name": "a.png"}, r"a\.png' more than once"),
        ("categories", {"id": 3, "name": "go"}, "repeats the category id '3'"),
    ],
)
def test_repeats_in_a_coco_file_are_refused(tmp_path, write_images, key, row, message):
    document = json.loads(coco())
    document[key].append(row)
    (write_images(tmp_path, "a.png", "b.png") / "boxes.json").write_text(json.dumps(document))
    with pytest.raises(FiguregroundError, match=message):
        scanned(tmp_path)


@pytest.mark.parametrize(
    "name",
    [
        "..\\..\\label-studio\\media\\upload\\7\\0a1b2c3d-a.png",
        "/data/upload/7/0a1b2c3d-a.png",
        "/data/local-files/?d=mine/0a1b2c3d-a.png",
    ],
)
def test_label_studios_paths_in_coco(tmp_path, write_images, name):
    write_images(tmp_path, "images/0a1b2c3d-a.png")
    (tmp_path / "result.json").write_text(coco().replace('"a.png"', json.dumps(name)))
    assert scanned(tmp_path) == {"0a1b2c3d-a.png": ("stop",)}


@pytest.fixture
def yolo(tmp_path, write_images):
    """A data set in set/, whose folders say nothing of splits, beside a stray plot."""
    root = write_images(tmp_path / "set", "plot.png", *(f"{n}/images/{n}.png" for n in "abc"))
    for name in "abc":
        (root / name / "labels").mkdir()
        (root / name / "labels" / f"{name}.txt").write_text("0 0.5 0.5 0.2 0.2\n")
    (root / "some.txt").write_text("./b/images/b.png\n/elsewhere/set/c/images/c.png\n")
    return root


@pytest.mark.parametrize(
    ("text", "scored"),
    [
        ("train: a/images\nval: b/images\ntest:", "b"),
        ("train: a/images\nval: b/images\ntest: c/images", "c"),
        ("train: ../a/images\nval: ../b/images\ntest: ../test/images", "b"),
        ("train: a\nval: [b/images, c/images]", "bc"),
        ("train: a/images\nval: some.txt", "bc"),
        ("path: c\ntrain: ../a\nval: images", "c"),
        ("path: /content/datasets/moved\ntrain: a/images\nval: b/images", "b"),
        ("train: C:\\set\\a\\images\nval: C:\\set\\b\\images", "b"),
        ("", "abc"),
    ],
)
def test_yolo_scores_the_split_that_its_yaml_names(yolo, text, scored):
    (yolo / "signs.yml").write_text(f"{text}\nnames: {{0: stop}}")
    expected = {f"{name}.png": ("stop",) for name in scored}
    assert scanned(yolo) == scanned(yolo / "signs.yml") == expected


@pytest.mark.parametrize(
    ("rows", "settings"),
    [
        ("0.0 0.4 0.5 0.4 0.5", ""),
        ("0 0.4 0.25 0.6 0.75 0.2 0.75", ""),
        ("0 0.4 0.5 0.4 0.5\n0 0.4 0.5 0.4 0.5", ""),
        ("0 0.4 0.5 0.4 0.5 0.9 0.9 2", "kpt_shape: [1, 3]"),
    ],
)
def test_kinds_of_yolo_row_give_the_same_box(yolo, rows, settings):
    (yolo / "data.yaml").write_text(f"val: b/images\nnames: [stop]\n{settings}")
    (yolo / "b/labels/b.txt").write_text(rows)
    (scene,) = annotations.scan(yolo, yolo)
    assert scene.in_pixels(100, 20).round(6).tolist() == [[20, 5, 60, 15]]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("data.yaml", "val: valid/images\nnames: [stop]", "'valid/images', which does not exist"),
        ("data.yaml", "val: b\nnc: 2\nnames: [stop]", "nc: 2, and 1 names"),
        ("dataset.yaml", "val: c\nnames: [stop]", "several YOLO data sets"),
        ("b/labels/b.txt", "0 0.5 0.5 0.2 0.2 0.93", r"b\.txt, line 1: write"),
        ("b/labels/b.txt", "0.5 0.5 0.5 0.2 0.2", r"b\.txt, line 1: write"),
        ("b/labels/lost.txt", "0 0.5 0.5 0.2 0.2", r"lost\.txt has boxes, and no image"),
    ],
)
def test_yolo_that_cannot_be_honoured_is_refused(yolo, name, text, message):
    (yolo / "data.yaml").write_text("val: b/images\nnames: [stop]")
    (yolo / name).write_text(text)
    with pytest.raises(FiguregroundError, match=message):
        scanned(yolo)
