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
