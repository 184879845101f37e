"""Gets one verified file: from where it already is, from a mirror, or from the network."""

import logging
import shutil
import time
from collections.abc import Sequence
from http import HTTPStatus
from pathlib import Path

import requests
from tqdm import tqdm

from figureground.data.benchmarks.sources import File
from figureground.errors import FiguregroundError
from figureground.support import files

log = logging.getLogger("figureground")

ATTEMPTS = 3
TIMEOUT = 30  # seconds of silence
CHUNK = 2**16
WEB_PAGE = "a web page came in place of the file (a login or proxy?)"


class Refused(Exception):
    """One place did not give the file. `again` says whether another attempt could."""

    def __init__(self, reason: str, again: bool) -> None:
        super().__init__(reason)
        self.again = again


def obtain(
    file: File, urls: Sequence[str], target: Path, mirror: Path | None, pause: float = 2
) -> str:
    """Put `file`, or else its other edition, at `target` and say where it came from.

    Only verified bytes land there. An unfinished download stays beside it, to be resumed.
    """
    editions = [(file, urls), *filter(None, [file.other_edition()])]
    problems = []
    if target.is_file():
        if any(edition.matches(target) for edition, _ in editions):
            return "already in place"
        problems.append(f"{target}: wrong checksum")
    local = ((e, e.installed() or (mirror / e.path if mirror else None)) for e, _ in editions)
    origins: list[tuple[File, Path | str]] = [(edition, path) for edition, path in local if path]
    origins += [(e, f"{url.rstrip('/')}/{e.name}") for e, places in editions for url in places]
    for edition, origin in origins:
        try:
            _persist(origin, target, edition, pause)
        except Refused as refusal:
            problems.append(f"{origin}: {refusal}")
        else:
            for each, _ in editions:
                _unfinished(target, each).unlink(missing_ok=True)
            return f"from {origin}"
    raise FiguregroundError(_advice(file, urls, target, mirror, problems))


def _unfinished(target: Path, file: File) -> Path:
    return target.with_name(f".{file.name}.part")


def _persist(origin: Path | str, target: Path, file: File, pause: float) -> None:
    """An attempt that gets further than all before it does not count as a failure."""
    failures, furthest = 0, _size(_unfinished(target, file))
    while True:
        try:
            return _transfer(origin, target, file)
        except Refused as refusal:
            log.warning("%s: %s", origin, refusal)
            size = _size(_unfinished(target, file))
            failures, furthest = failures + (size <= furthest), max(size, furthest)
            if not refusal.again or failures == ATTEMPTS:
                raise
            time.sleep(pause * max(failures, 1))


def _size(path: Path) -> int:
    return path.stat().st_size if path.is_file() else 0


def _transfer(origin: Path | str, target: Path, file: File) -> None:
    with files.atomic(target) as scratch:
        if isinstance(origin, str):
            part = _unfinished(target, file)
            if file.members_sha256:  # packed anew for each request, so the bytes may differ
                part.unlink(missing_ok=True)
            _download(origin, part)
            part.replace(scratch)
        elif origin.is_file():
            shutil.copyfile(origin, scratch)
        else:
            raise Refused("no such file", again=False)
        if file.matches(scratch):
            return
        if _is_web_page(scratch):
            raise Refused(WEB_PAGE, again=False)
        raise Refused("wrong checksum", again=isinstance(origin, str))


def _download(url: str, path: Path) -> None:
    """Ask for what `path` lacks. A server that knows no ranges sends the whole file instead."""
    start = _size(path)
    headers = {"Accept-Encoding": "identity"} | ({"Range": f"bytes={start}-"} if start else {})
    try:
        with requests.get(url, headers=headers, stream=True, timeout=TIMEOUT) as reply:
            if start and reply.status_code == HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE:
                return  # nothing is missing, unless the checksum says so
            reply.raise_for_status()
            if start and reply.headers.get("Content-Type", "").startswith("text/html"):
                raise Refused(WEB_PAGE, again=False)  # and must not replace what has arrived
            start *= reply.status_code == HTTPStatus.PARTIAL_CONTENT
            length = reply.headers.get("Content-Length", "")
            total = start + int(length) if length.isdigit() else None
            bar = tqdm(total=total, initial=start, unit="B", unit_scale=True, ncols=79)
            with bar, path.open("ab" if start else "wb") as file:
                for chunk in reply.iter_content(CHUNK):
                    bar.update(file.write(chunk))
    except requests.HTTPError as error:
        status = error.response.status_code
        raise Refused(f"HTTP {status}", again=status >= 500 or status in (408, 429)) from None
    except requests.exceptions.ChunkedEncodingError:
        raise Refused("the transfer was cut short", again=True) from None
    except requests.RequestException as error:
        raise Refused(f"no answer ({type(error).__name__})", again=True) from None


def _is_web_page(path: Path) -> bool:
    with path.open("rb") as file:
        start = file.read(512).lower()
    return b"<html" in start or b"<!doctype html" in start


def _advice(
    file: File, urls: Sequence[str], target: Path, mirror: Path | None, problems: Sequence[str]
) -> str:
    mirrored = mirror / file.path if mirror else f"DIR/{file.path}, with FIGUREGROUND_MIRROR=DIR"
    checksum = f"md5 {file.upstream_md5}" if file.upstream_md5 else f"sha256 {file.checksum}"
    checksum = urls[0] + f"/{file.name}" if file.members_sha256 and urls else checksum
    return "\n".join(
        [
            f"Could not get {file.name}:",
            *(f"  {problem}" for problem in problems),
            f"Fetch it yourself ({checksum}), put it at",
            f"  {target.absolute()}",
            "or in a mirror, at",
            f"  {mirrored}",
            "and run again.",
        ]
    )
