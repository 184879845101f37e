"""Labelled images in Hugging Face's parquet files."""

import io
import json

import pyarrow as pa
import pytest
from PIL import Image
from pyarrow import parquet

from figureground.data.layouts import photos
from figureground.errors import FiguregroundError


def write(path, labels, key="label", **columns):
    """Row n is an image of the grey level n."""
    images = []
    for level in range(len(labels)):
        Image.new("L", (8, 8), level).save(buffer := io.BytesIO(), "PNG")
        images.append({"bytes": buffer.getvalue(), "path": "../same.png" if level % 2 else None})
    features = {"image": {"_type": "Image"}, key: {"_type": "ClassLabel", "names": ["dog", "cat"]}}
    metadata = {"huggingface": json.dumps({"info": {"features": features}})}
    path.parent.mkdir(parents=True, exist_ok=True)
    parquet.write_table(
        pa.table({"image": images, key: labels, **columns}, metadata=metadata), path
    )
    return path


def test_splits_classes_columns_and_pixels(tmp_path):
    root, columns = tmp_path / "set", {"camera": ["A"] * 12, "image_file_path": ["x"] * 12}
    write(root / "data/train-00000-of-00001.parquet", [0, 1] * 6, "labels", **columns)
    write(root / "data/validation-00000-of-00001.parquet", [1], "labels")
    write(root / "data/test-00000-of-00001.parquet", [-1, -1], "labels")
    *training, held = photos.scan(root, tmp_path / "cache")
    assert [(e.label, e.split) for e in training] == [("dog", "train"), ("cat", "train")] * 6
    assert [entry.pixels()[0, 0, 0] for entry in training] == list(range(12))
    assert training[0].metadata == {"camera": "A"}
    assert (held.name, held.split) == ("data/validation-00000-of-00001.parquet#0", "validation")


def test_another_column_can_be_the_label(tmp_path):
    file = write(tmp_path / "all.parquet", [0, 1], size=["small", "large"])
    entries = photos.scan(file, tmp_path / "cache", label="size")
    assert [(e.label, e.split, e.metadata) for e in entries] == [
        ("small", "", {}),
        ("large", "", {}),
    ]


def test_a_table_of_file_names_may_be_parquet(tmp_path, write_images):
    table = pa.table({"file_name": ["a.png", "b.png"], "label": [3, 4]})
    parquet.write_table(table, write_images(tmp_path, "a.png", "b.png") / "metadata.parquet")
    assert [entry.label for entry in photos.scan(tmp_path, tmp_path)] == ["3", "4"]


def test_what_cannot_be_read_is_refused(tmp_path):
    file = write(tmp_path / "set/small/train.parquet", [0, -1])
    with pytest.raises(FiguregroundError, match="row 1 has no label"):
        photos.scan(file, tmp_path / "cache")
    write(tmp_path / "set/large/train.parquet", [0, 1])
    with pytest.raises(FiguregroundError, match="several data sets, in 'large', 'small'"):
        photos.scan(tmp_path / "set", tmp_path / "cache")
    file.write_bytes(file.read_bytes()[:100])
    with pytest.raises(FiguregroundError, match="cannot be read as parquet"):
        photos.scan(file, tmp_path / "cache")
