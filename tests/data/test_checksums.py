import os

import pytest

from figureground.data.layouts.entries import Entry, read_listing, recall_checksums, write_listing
from figureground.support import files


@pytest.fixture
def recalled(tmp_path, monkeypatch):
    """Gives the checksums of three files, of which one is missing, and those that were read."""
    real, read = files.sha256, []

    def noted(path):
        checksum = real(path)
        read.append(path.name)
        return checksum

    monkeypatch.setattr(files, "sha256", noted)
    for name in "ab":
        (tmp_path / name).write_text(name)

    def recall():
        read.clear()
        entries = [Entry(name, tmp_path / name, "") for name in "abc"]
        recall_checksums(entries, tmp_path / "known.json")
        return [entry.checksum for entry in entries[:2]], list(read)

    return recall


def test_only_a_changed_file_is_read_again(recalled, tmp_path, monkeypatch):
    monkeypatch.setattr("figureground.data.layouts.entries.RECENT", -(10**9))
    first, read = recalled()
    assert read == ["a", "b"]
    assert recalled() == (first, [])
    before = (tmp_path / "b").stat()
    while (tmp_path / "b").stat().st_ctime_ns == before.st_ctime_ns:  # the clock is coarse
        (tmp_path / "b").write_text("a")
        os.utime(tmp_path / "b", ns=(before.st_atime_ns, before.st_mtime_ns))
    assert recalled() == ([first[0]] * 2, ["b"])
    (tmp_path / "known.json").write_text("{")
    assert recalled() == ([first[0]] * 2, ["a", "b"])


def test_a_file_that_was_just_saved_is_not_trusted(recalled, monkeypatch):
    monkeypatch.setattr("figureground.data.layouts.entries.RECENT", 10**12)
    assert recalled() == recalled()
    assert recalled()[1] == ["a", "b"]


def test_a_second_plan_and_its_jobs_decode_nothing(tmp_path, write_images, monkeypatch):
    def planned():
        entries = [Entry(name, tmp_path / name, "") for name in ("a.png", "b.png")]
        recall_checksums(entries, tmp_path / "known.json")
        return entries

    write_images(tmp_path, "a.png", "b.png")
    first = [entry.signature for entry in planned()]
    assert len(set(first) - {""}) == 2
    monkeypatch.setattr(Entry, "pixels", None)
    listed = read_listing(write_listing(tmp_path, {"train": planned()}), "train")
    assert [entry.signature for entry in listed] == first


def test_a_listing_that_was_cut_short_heals(tmp_path, write_images):
    parts = {"train": [Entry("a.png", write_images(tmp_path, "a.png") / "a.png", "cat")]}
    path = write_listing(tmp_path, parts)
    path.write_bytes(path.read_bytes()[:40])
    assert read_listing(write_listing(tmp_path, parts), "train") == parts["train"]
