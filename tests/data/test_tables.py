import json

import pytest

from figureground.data.layouts import photos
from figureground.errors import FiguregroundError


def scan(source, **options):
    entries = photos.scan(source, source.parent / "cache", **options)
    assert all(entry.file.is_file() for entry in entries)
    return sorted((entry.name, entry.label, entry.split) for entry in entries)


@pytest.fixture
def table(tmp_path, write_images):
    """Saves labels.csv beside a.png, b.png and c.png, and returns their folder."""

    def save(text, encoding="utf-8"):
        (tmp_path / "labels.csv").write_bytes(text.encode(encoding))
        return write_images(tmp_path, "a.png", "b.png", "c.png")

    return save


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("metadata.csv", "file_name,label\n1.png,No Entry\n2.png,set\n"),
        ("_classes.csv", "filename, No Entry, set\n1.png, 1, 0\n2.png, 0, 1\n"),
        (
            "metadata.jsonl",
            "\n".join(
                json.dumps({"file_name": f"{n}.png", "label": label})
                for n, label in enumerate(("No Entry", "set"), 1)
            ),
        ),
    ],
)
@pytest.mark.parametrize("splits", [["train"], ["test", "train"]])
def test_a_table_in_each_split(tmp_path, write_images, name, text, splits):
    for split in splits:
        (write_images(tmp_path / split, "1.png", "2.png") / name).write_text(text)
    labels = {1: "No Entry", 2: "set"}
    assert scan(tmp_path) == [(f"{s}/{n}.png", labels[n], s) for s in splits for n in labels]


def test_class_folders_keep_their_names_beside_numbered_labels(tmp_path, write_images):
    folder = write_images(tmp_path / "train", "cat/1.png", "dog/2.png")
    (folder / "metadata.csv").write_text("file_name,label\ncat/1.png,0\ndog/2.png,1\n")
    assert [label for _, label, _ in scan(tmp_path)] == ["cat", "dog"]


@pytest.mark.parametrize("row", ["1.png,1,1", "1.png,0,0"])
def test_roboflow_needs_one_class_an_image(tmp_path, write_images, row):
    (write_images(tmp_path, "1.png") / "_classes.csv").write_text(f"filename,a,b\n{row}\n")
    with pytest.raises(FiguregroundError, match="line 2 marks"):
        scan(tmp_path)


@pytest.mark.parametrize(
    "splits",
    [
        {"training_set": "train", "test_set": "test"},
        {"Train Data": "train", "val-images": "validation", "hold_out": "test"},
        {"trainset": "train", "holdout": "validation", "testset": "test"},
        {"seg_train/seg_train": "train", "seg_test/seg_test": "test"},
        {"train2017": "train", "val2017": "validation"},
        {"train": "train", "test1": "test"},
    ],
)
def test_the_names_of_splits(tmp_path, write_images, splits):
    expected = sorted((f"{f}/{c}/1.png", c, split) for f, split in splits.items() for c in "xy")
    assert scan(write_images(tmp_path, *(name for name, *_ in expected))) == expected


@pytest.mark.parametrize(
    "classes", [("test_tube", "train_station"), ("invalid", "valid"), ("test1", "test2")]
)
def test_classes_that_sound_like_splits(tmp_path, write_images, classes):
    write_images(tmp_path, *(f"{name}/1.png" for name in classes))
    assert scan(tmp_path) == [(f"{name}/1.png", name, "") for name in classes]


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (["train/1.png", "test/2.png"], "in no class folder"),
        (["train/x/1.png", "train/y/1.png", "unseen/x/1.png", "unseen/y/1.png"], "'unseen' beside"),
    ],
)
def test_splits_never_become_classes(tmp_path, write_images, names, message):
    with pytest.raises(FiguregroundError, match=message):
        scan(write_images(tmp_path, *names))


def test_kaggle_ids(tmp_path, write_images):
    write_images(tmp_path, "train/1.jpg", "train/2.v2.PNG", "test/1.jpg", "test/3.jpg")
    (tmp_path / "trainLabels.csv").write_text("id,label\n1,cat\n2.v2,dog\n")
    found = [("train/1.jpg", "cat", ""), ("train/2.v2.PNG", "dog", "")]
    assert scan(tmp_path / "trainLabels.csv") == found
    with pytest.raises(FiguregroundError, match=r"If .*trainLabels\.csv has the labels"):
        scan(tmp_path)
    with pytest.raises(FiguregroundError, match=r"line 2: '1' could be 'test/1\.jpg', 'train/1"):
        scan((tmp_path / "trainLabels.csv").rename(tmp_path / "list.csv"))


def test_ids_of_classes_are_not_ids_of_images(tmp_path, write_images):
    write_images(tmp_path, "0/0.png", "0/1.png", "1/2.png")
    (tmp_path / "labels.csv").write_text("id,label\n0,cat\n1,dog\n")
    assert [label for _, label, _ in scan(tmp_path)] == ["0", "0", "1"]


def test_label_studio(tmp_path, write_images):
    write_images(tmp_path, "in/a b.png", "in/c.png", "in/d.png")
    places = (
        "/data/local-files/?d=my/in/a%20b.png",
        "/data/upload/3/0a1b2c3d-c.png",
        "s3://b/d.png",
    )
    rows = (f"{n},1,x{n},2024-01-0{n},{n},{place},2.5\n" for n, place in enumerate(places))
    header = "annotation_id,annotator,choice,created_at,id,image,lead_time\n"
    (tmp_path / "labels.csv").write_text(header + "".join(rows))
    assert scan(tmp_path) == [
        ("in/a b.png", "x0", ""),
        ("in/c.png", "x1", ""),
        ("in/d.png", "x2", ""),
    ]
    assert photos.scan(tmp_path, tmp_path)[0].metadata == {"annotator": "1"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('path,label\na.png,"cat\nb.png,dog\nc.png,dog\n', "line 2: a quote is not closed"),
        ('path,label\na.png,cat\nb.png,dog\nc.png,"dog', "line 4: a quote is not closed"),
        ('path,label,note\na.png,cat,"5\nb.png,dog,7"\nc.png,dog,\n', "line 2: a quote is not"),
        ('path,"label\na.png,cat\n', "line 1: a quote is not closed"),
        ("path,label\na.png,cat\nb.png,stop, red\n", "line 3 has 3 cells, and the header 2"),
        ("path,label,\na.png,cat,\nb.png,stop, red\n", "line 3 has 3 cells, and the header 2"),
        ("path,label,note\na.png,cat,\nb.png,stop, red,\n", "line 3 has 4 cells"),
        ("path,label,Label\na.png,cat,dog\n", "two columns 'label'"),
        ('path,label\na.png,"{""choices"": [""a"", ""b""]}"\n', "is a list"),
        ("path,species,y\na.png,cat,0\nb.png,dog,1\nc.png,dog,0\n", "'y' could be a class"),
        ("path,y\na.png,17\nb.png,240\nc.png,31\n", "'y' could be a class"),
    ],
)
def test_a_table_that_would_be_misread_is_refused(table, text, message):
    with pytest.raises(FiguregroundError, match=message):
        scan(table(text))


@pytest.mark.parametrize(
    ("text", "labels"),
    [
        (
            'path,label\na.png, "stop, red"\nb.png,5" nail\nc.png,"cat" \n',
            ["stop, red", '5" nail', "cat"],
        ),
        ('path,label,note\na.png,x,"two,\nlines"\nb.png,y,\nc.png,z\n', ["x", "y", "z"]),
        ("path,label\na.png,x,\nb.png,y\nc.png,z,,\n", ["x", "y", "z"]),
        ("path,y\na.png,0\nb.png,1\nc.png,0\n", ["0", "1", "0"]),
        ("path,y,camera\na.png,cat,A\nb.png,dog,A\nc.png,cat,B\n", ["cat", "dog", "cat"]),
        ("image_id,label\na,x\nb,y\nc,z\n", ["x", "y", "z"]),
    ],
)
def test_a_table_that_is_only_unusual_is_read(table, text, labels):
    assert [label for _, label, _ in scan(table(text))] == labels


def test_a_position_is_not_the_label(tmp_path, write_images):
    write_images(tmp_path, "cat/1.png", "dog/2.png")
    (tmp_path / "metadata.csv").write_text("path,x,y\ncat/1.png,3,0\ndog/2.png,4,1\n")
    found = [(entry.label, entry.metadata["y"]) for entry in photos.scan(tmp_path, tmp_path)]
    assert found == [("cat", "0"), ("dog", "1")]


WESTERN = (
    "café été Größe ação niño ¿qué? 10°C m² 5µm «ça» “été” l\u2019été pää Œuvre Ærø à naïve® nº1"
)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16-le", "utf-16-be", "utf-32"])
def test_encodings_that_are_read(table, encoding):
    folder = table(f"path,label\na.png,{WESTERN}\nb.png,y\nc.png,z\n", encoding)
    assert scan(folder)[0][1] == WESTERN


@pytest.mark.parametrize(
    ("label", "encoding"),
    [
        ("кот", "cp1251"),
        ("собака", "koi8-r"),
        ("猫", "shift_jis"),
        ("止まれ", "shift_jis"),
        ("止まれ", "iso2022_jp"),
        ("狗", "gbk"),
        ("停止", "big5"),
        ("고양이", "euc_kr"),
        ("γάτα", "cp1253"),
        ("żółty", "cp1250"),
        ("café", "mac_roman"),
        ("Größe", "mac_roman"),
        ("café", "cp850"),
    ],
)
def test_other_encodings_are_refused(table, label, encoding):
    with pytest.raises(FiguregroundError, match=r"line 3: its encoding .* Save it again as UTF-8"):
        scan(table(f"path,label\na.png,x\nb.png,{label}\nc.png,z\n", encoding))


def test_a_word_without_ascii_in_windows_1252(table):
    assert scan(table("path,label\na.png,ÅÄÖ\nb.png,y\nc.png,z\n", "cp1252"))[0][1] == "ÅÄÖ"
