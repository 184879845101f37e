import csv
import io

import numpy as np
import pytest
from PIL import Image

from figureground.data.benchmarks.sources import catalogue
from figureground.data.layouts import drawings, photos
from figureground.data.layouts.spreadsheets import read_table, table_text
from figureground.errors import FiguregroundError


def scan(source, **options):
    entries = photos.scan(source, source.parent / "cache", **options)
    assert all(entry.pixels().shape[0] == 3 for entry in entries)
    return [(entry.name, entry.label, entry.split, entry.context) for entry in entries]


def test_class_folders_among_junk_and_our_own_output(tmp_path, write_images):
    kept = ["007/deep/a b.JPEG", "cafe\u0301/no extension", "NA/猫.png"]
    junk = ["__MACOSX/NA/a.png", "NA/._a.png", "NA/Thumbs.db", ".git/a.png", "out/a.png"]
    write_images(tmp_path, *kept, *junk, ".DS_Store")
    (tmp_path / "out" / ".figureground").mkdir()
    (tmp_path / "NA" / "notes.txt").write_text("not an image")
    (tmp_path / "NA" / "loop").symlink_to(tmp_path)
    assert [label for _, label, *_ in scan(tmp_path)] == ["007", "caf\u00e9", "NA"]


def test_split_folders_but_not_classes_that_share_their_names(tmp_path, write_images):
    write_images(tmp_path / "a", "Train/x/1.png", "val/x/2.png", "test/x/3.png")
    assert {split for *_, split, _ in scan(tmp_path / "a")} == {"train", "validation", "test"}
    write_images(tmp_path / "b", "train/red/1.png", "bus/2.png")
    assert [label for _, label, *_ in scan(tmp_path / "b")] == ["bus", "train"]


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("path,label,context\na/é.png,007,NA\n", "utf-8"),
        ("Photos, May;;\r\n\r\nFile Name;LABEL; Context\r\na\\é.png;007;NA\r\n;;\r\n", "utf-8-sig"),
        ("sep=;\nclass;Path;context\n007;C:\\Users\\me\\a\\é.png;NA\n", "cp1252"),
        ('path\tlabel\tcontext\n"./a/é.png"\t007\tNA', "utf-16"),
    ],
)
def test_manifests_as_spreadsheets_save_them(tmp_path, write_images, text, encoding):
    write_images(tmp_path, "a/é.png")
    (tmp_path / "list.csv").write_bytes(text.encode(encoding))
    assert [row[1:] for row in scan(tmp_path / "list.csv")] == [("007", "", "NA")]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a.png,cat\n", "has no column 'path'; it starts with 'a.png,cat'"),
        ("path,kind\na.png,cat\n", "no column 'label'"),
        ("path,label\n\na.png,\n", "line 3 has no label"),
        ("path,label,split\na.png,cat,tran\n", "line 2: unknown split 'tran'"),
    ],
)
def test_a_bad_manifest_is_explained(tmp_path, text, message):
    (tmp_path / "list.csv").write_text(text)
    with pytest.raises(FiguregroundError, match=message):
        scan(tmp_path / "list.csv")


def test_added_columns_may_cover_some_images(tmp_path, write_images):
    root, table = write_images(tmp_path / "in", "x/1.png", "y/1.png", "y/2.png"), tmp_path / "m.csv"
    table.write_text("path,context\nin/x/1.png,snow\n2.png,grass\n")
    assert [row[3] for row in scan(root, metadata=table)] == ["snow", "", "grass"]
    table.write_text("path,context\n1.png,snow\n")
    with pytest.raises(FiguregroundError, match=r"line 2: '1\.png' names 2 of the images"):
        scan(root, metadata=table)


def test_a_csv_in_the_folder_drops_no_image_and_adds_no_bookkeeping(tmp_path, write_images):
    table = write_images(tmp_path, "x/1.png", "y/2.png") / "metadata.csv"
    table.write_text("id,path,category,camera\n0,x/1.png,indoor,A\n")
    with pytest.raises(FiguregroundError, match=r"leaves out '2\.png'"):
        scan(tmp_path)
    assert [row[1] for row in scan(tmp_path, metadata=table)] == ["x", "y"]
    table.write_text("id,path,camera\n0,x/1.png,A\n")
    assert [e.metadata for e in photos.scan(tmp_path, tmp_path)] == [{"camera": "A"}, {}]


def test_dfa(tmp_path, write_images):
    write_images(tmp_path, "1pct/align/3/9_3_3.png", "1pct/conflict/3/8_3_5.png")
    write_images(tmp_path, "1pct/valid/7_3_3.png", "test/3/6_3_0.png")
    found = [row[1:] for row in scan(tmp_path / "1pct")]
    assert found == [
        ("3", "train", "3"),
        ("3", "train", "5"),
        ("3", "validation", "3"),
        ("3", "test", "0"),
    ]
    with pytest.raises(FiguregroundError, match="holds the ratios '1pct'"):
        scan(tmp_path)


def test_lff_arrays_are_never_unpickled(tmp_path):
    for part in ("train", "valid"):
        (tmp_path / part).mkdir()
        np.save(tmp_path / part / "images.npy", np.zeros((1, 8, 8, 3), "u1"))
        np.save(tmp_path / part / "attrs.npy", [[4, 2]])
    assert scan(tmp_path)[1] == ("valid/images.npy#0", "4", "test", "2")
    np.save(tmp_path / "train" / "attrs.npy", np.array([{}], object))
    with pytest.raises(FiguregroundError, match=r"attrs\.npy is missing or is no plain array"):
        scan(tmp_path)


def test_waterbirds(tmp_path, write_images):
    write_images(tmp_path, "001.Albatross/a.jpg")
    header = "img_id,img_filename,y,split,place,place_filename\n"
    (tmp_path / "metadata.csv").write_text(header + "1,001.Albatross/a.jpg,1,2,0,/o/ocean/1.jpg\n")
    assert scan(tmp_path) == [("001.Albatross/a.jpg", "1", "test", "0")]
    assert photos.scan(tmp_path, tmp_path)[0].metadata == {"context": "0"}


@pytest.mark.parametrize(
    ("kind", "attributes", "splits"),
    [
        ("txt", "1\nBald Blond_Hair Male \n1.jpg -1  1 -1\n", "1.jpg 1\n"),
        ("csv", "image_id,Bald,Blond_Hair,Male\n1.jpg,-1,1,-1\n", "image_id,partition\n1.jpg,1\n"),
    ],
)
def test_celeba(tmp_path, write_images, kind, attributes, splits):
    write_images(tmp_path, "img_align_celeba/1.jpg")
    (tmp_path / f"list_attr_celeba.{kind}").write_text(attributes)
    (tmp_path / f"list_eval_partition.{kind}").write_text(splits)
    assert scan(tmp_path)[0][1:] == ("1", "validation", "0")
    assert scan(tmp_path, label="bald", context="Blond Hair")[0][1:] == ("0", "validation", "1")


def test_names_stay_text_in_spreadsheets_and_come_back_whole(tmp_path):
    names = ["=1+1", "@SUM(A1)", "-x", "-1", "+", 'a,"b"']
    text = table_text(("path", "label"), [("a", name) for name in names])
    assert [row[1] for row in csv.reader(io.StringIO(text))][1:4] == ["'=1+1", "'@SUM(A1)", "'-x"]
    (tmp_path / "a.csv").write_text(text)
    assert [row["label"] for row in read_table(tmp_path / "a.csv", ["path"]).rows.values()] == names


def test_templates_as_files_folders_and_characters(tmp_path, write_images):
    write_images(tmp_path, "no.entry.PNG", "stop/a.png", "stop/b.png")
    assert sorted(e.label for e in drawings.scan(tmp_path, tmp_path)) == [
        "no.entry",
        "stop",
        "stop",
    ]
    font = catalogue()["font-digits"].parts["templates"].files[0].installed()
    one, zero = map(drawings.open_drawing, drawings.scan(font, tmp_path, characters="10"))
    assert one[3, 128, 128] > 200 > zero[3, 128, 128]
    with pytest.raises(FiguregroundError, match="has no '猫'"):
        drawings.scan(font, tmp_path, characters="1猫")


@pytest.mark.parametrize(
    ("photo", "mask"),
    [
        ("1.png", "1_mask.png"),
        ("1.png", "1_mask_2.png"),
        ("1.png", "1-seg.jpg"),
        ("images/1.png", "masks/1.png"),
    ],
)
def test_a_mask_is_no_photo(tmp_path, write_images, caplog, photo, mask):
    write_images(tmp_path, *(f"{label}/{name}" for label in "ab" for name in (photo, mask)))
    assert len(scan(tmp_path)) == 4  # so far they are photos, as of someone who wears a mask
    for label in "ab":
        Image.fromarray(np.tri(200, dtype="u1") * 255).save(tmp_path / label / mask)
    assert [name for name, *_ in scan(tmp_path)] == [f"a/{photo}", f"b/{photo}"]
    assert "Left out as masks" in caplog.text


@pytest.mark.parametrize("slip", ["No water", "no_water"])
def test_a_second_spelling_is_no_class(tmp_path, write_images, slip):
    table = write_images(tmp_path, "1.png", "2.png", "3.png") / "labels.csv"
    table.write_text(f"path,label\n1.png,{slip}\n2.png,no water\n3.png,no water\n")
    with pytest.raises(FiguregroundError, match=f"'no water', and '{slip}' for 1 .* 1.png"):
        scan(tmp_path)
    table.write_text("path,label\n1.png,letter A\n2.png,letter a\n3.png,-1\n")
    assert [label for _, label, *_ in scan(tmp_path)] == ["letter A", "letter a", "-1"]
