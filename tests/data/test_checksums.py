import os

import pytest

from figureground.data.layouts.entries import Entry, recall_checksums
from figureground.support import files


@pytest.fixture
def recalled(tmp_path, monkeypatch):
    """Gives the checksums of three files, of which one is missing, and those that were read."""
    real, read = files.sha256, []
    monkeypatch.setattr(files, "sha256", lambda path: read.append(path.name) or real(path))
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
