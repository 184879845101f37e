import io
import shutil
import tarfile
import zipfile

import pytest

from figureground.data.layouts import archives, photos
from figureground.errors import FiguregroundError


@pytest.mark.parametrize("kind", ["zip", "gztar"])
def test_an_archive_reads_as_its_folder(tmp_path, write_images, kind):
    write_images(tmp_path / "packed", "top/é/1.png", "top/b/2.png", "__MACOSX/top/._b")
    archive = tmp_path / shutil.make_archive(tmp_path / "a", kind, tmp_path / "packed")
    assert [e.name for e in photos.scan(archive, tmp_path / "cache")] == ["b/2.png", "é/1.png"]


@pytest.mark.parametrize("name", ["../out.png", "a/../../out.png", "..\\out.png", "{}/out.png"])
def test_no_entry_lands_outside(tmp_path, name):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr(name.format(tmp_path), "x")
    with pytest.raises(FiguregroundError, match="leads outside"):
        archives.opened(tmp_path / "a.zip", tmp_path / "cache")
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["a.zip", "cache"]


def test_links_are_refused(tmp_path):
    link = tarfile.TarInfo("door")
    link.type, link.linkname = tarfile.SYMTYPE, str(tmp_path)
    with tarfile.open(tmp_path / "a.tar", "w") as archive:
        archive.addfile(link)
        archive.addfile(tarfile.TarInfo("door/out.png"), io.BytesIO())
    with pytest.raises(FiguregroundError, match="the link or device 'door'"):
        archives.opened(tmp_path / "a.tar", tmp_path / "cache")
    assert not (tmp_path / "out.png").exists()


def test_oversized_and_damaged_archives_are_refused(tmp_path, monkeypatch):
    with zipfile.ZipFile(tmp_path / "a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a.png", bytes(5000))
    (tmp_path / "b.zip").write_bytes((tmp_path / "a.zip").read_bytes()[:40])
    monkeypatch.setattr("figureground.data.images.limits.ARCHIVE_BYTES", 4000)
    for name, message in (("a.zip", "over the limit"), ("b.zip", "cannot be unpacked")):
        with pytest.raises(FiguregroundError, match=message):
            archives.opened(tmp_path / name, tmp_path / "cache")
