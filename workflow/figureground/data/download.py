"""Gets one verified file: from where it already is, from a mirror, or from the network."""

import logging
import shutil
import time
from collections.abc import Sequence
from pathlib import Path

import pooch
import requests

from figureground import files
from figureground.data.sources import File
from figureground.errors import FiguregroundError

log = logging.getLogger("figureground")

ATTEMPTS = 3
TIMEOUT = 30  # seconds of silence


class Refused(Exception):
    """One place did not give the file. `again` says whether another attempt could."""

    def __init__(self, reason: str, again: bool) -> None:
        super().__init__(reason)
        self.again = again


def obtain(
    file: File, urls: Sequence[str], target: Path, mirror: Path | None, pause: float = 2
) -> str:
    """Put `file` at `target` and say where it came from. Only verified bytes land there."""
    problems = []
    if target.is_file():
        if file.matches(target):
            return "already in place"
        problems.append(f"{target}: wrong checksum")
    local = file.installed() or (mirror / file.path if mirror else None)
    origins: list[Path | str] = [local] if local else []
    origins += [f"{url.rstrip('/')}/{file.name}" for url in urls]
    for origin in origins:
        for attempt in range(1, ATTEMPTS + 1):
            try:
                _transfer(origin, target, file)
            except Refused as refusal:
                log.warning("%s: %s", origin, refusal)
                if not refusal.again or attempt == ATTEMPTS:
                    problems.append(f"{origin}: {refusal}")
                    break
                time.sleep(pause * attempt)
            else:
                return f"from {origin}"
    raise FiguregroundError(_advice(file, urls, target, mirror, problems))


def _transfer(origin: Path | str, target: Path, file: File) -> None:
    with files.atomic(target) as scratch:
        if isinstance(origin, str):
            _download(origin, scratch)
        elif origin.is_file():
            shutil.copyfile(origin, scratch)
        else:
            raise Refused("no such file", again=False)
        if file.matches(scratch):
            return
        if _is_web_page(scratch):
            raise Refused("a web page came in place of the file (a login or proxy?)", again=False)
        raise Refused("wrong checksum", again=isinstance(origin, str))


def _download(url: str, path: Path) -> None:
    try:
        with path.open("wb") as file:
            pooch.HTTPDownloader(progressbar=True, timeout=TIMEOUT)(url, file, None)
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
