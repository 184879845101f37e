"""Gets one verified file: from where it already is, from a mirror, or from the network."""

import logging
import shutil
import time
from collections.abc import Sequence
from pathlib import Path

import pooch
import requests

from figureground.data.benchmarks.sources import File
from figureground.errors import FiguregroundError
from figureground.support import files

log = logging.getLogger("figureground")

ATTEMPTS = 3


class Unavailable(Exception):
    """Why one place did not give the file. `may_pass` says whether to try that place again."""

    def __init__(self, reason: str, may_pass: bool) -> None:
        super().__init__(reason)
        self.may_pass = may_pass


def obtain(
    file: File, urls: Sequence[str], target: Path, mirror: Path | None, pause: float = 2
) -> str:
    """Put `file`, or else its fallback edition, at `target`, and say where it came from.

    Local copies are tried before any address. Only verified bytes are written to `target`.
    """
    editions = [(file, urls)]
    if fallback := file.other_edition():
        editions.append(fallback)
    problems = []
    if target.is_file():
        if any(edition.matches(target) for edition, _ in editions):
            return "already in place"
        problems.append(f"{target}: wrong checksum")

    origins: list[tuple[File, Path | str]] = []
    for edition, _ in editions:
        if installed := edition.installed():
            origins.append((edition, installed))
        elif mirror:
            origins.append((edition, mirror / edition.path))
    for edition, addresses in editions:
        origins += [(edition, f"{url.rstrip('/')}/{edition.name}") for url in addresses]

    for edition, origin in origins:
        for attempt in range(1, ATTEMPTS + 1):
            try:
                _transfer(origin, target, edition)
                return f"from {origin}"
            except Unavailable as problem:
                log.warning("%s: %s", origin, problem)
                if not problem.may_pass or attempt == ATTEMPTS:
                    problems.append(f"{origin}: {problem}")
                    break
            time.sleep(pause * attempt)
    raise FiguregroundError(_advice(file, urls, target, mirror, problems))


def _transfer(origin: Path | str, target: Path, file: File) -> None:
    """`File` does the check, as pooch cannot verify a zip that is packed anew for each request."""
    with files.atomic(target) as scratch:
        if isinstance(origin, str):
            _download(origin, scratch)
        elif origin.is_file():
            shutil.copyfile(origin, scratch)
        else:
            raise Unavailable("no such file", may_pass=False)
        if file.matches(scratch):
            return
        if _is_web_page(scratch):
            reason = "a web page came in place of the file (a login or proxy?)"
            raise Unavailable(reason, may_pass=False)
        raise Unavailable("wrong checksum", may_pass=isinstance(origin, str))


def _download(url: str, path: Path) -> None:
    headers = {"Accept-Encoding": "identity"}  # so that a .gz file arrives still packed
    try:
        pooch.HTTPDownloader(progressbar=True, chunk_size=2**16, headers=headers)(url, path, None)
    except requests.HTTPError as error:
        status = error.response.status_code
        raise Unavailable(f"HTTP {status}", status >= 500 or status in (408, 429)) from None
    except requests.exceptions.ChunkedEncodingError:
        raise Unavailable("the transfer was cut short", may_pass=True) from None
    except requests.RequestException as error:
        raise Unavailable(f"no answer ({type(error).__name__})", may_pass=True) from None


def _is_web_page(path: Path) -> bool:
    with path.open("rb") as file:
        start = file.read(512).lower()
    return b"<html" in start or b"<!doctype html" in start


def _advice(
    file: File, urls: Sequence[str], target: Path, mirror: Path | None, problems: Sequence[str]
) -> str:
    mirrored = mirror / file.path if mirror else f"DIR/{file.path}, with FIGUREGROUND_MIRROR=DIR"
    if file.members_sha256 and urls:  # the zip itself has no fixed checksum
        identity = f"{urls[0]}/{file.name}"
    elif file.upstream_md5:
        identity = f"md5 {file.upstream_md5}"
    else:
        identity = f"sha256 {file.checksum}"
    return "\n".join(
        [
            f"Could not get {file.name}:",
            *(f"  {problem}" for problem in problems),
            f"Fetch it yourself ({identity}), put it at",
            f"  {target.absolute()}",
            "or in a mirror, at",
            f"  {mirrored}",
            "and run again.",
        ]
    )
