"""The token store: what a frozen encoder gave for each image, in chunks named by their content.

A chunk is written once, and lists a digest of each image in it. A shard is a folder of chunks, with
an index from a source's rows into them. So an image that any earlier job has passed costs a link.
"""

import hashlib
import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open

from figureground.support import files

INDEX = "tokens.json"

Arrays = dict[str, NDArray[Any]]
#: A chunk, and a row of it.
Place = tuple[Path, int]


def key(image: NDArray[np.uint8]) -> str:
    return hashlib.sha256(image.tobytes()).hexdigest()[:24]


def write_chunk(folder: Path, kind: str, keys: Sequence[str], arrays: Arrays) -> dict[str, Place]:
    """Save the arrays of some images. `kind` is a digest of all else that the arrays depend on."""
    header = json.dumps(files.stamp("tokens") | {"keys": keys})
    path = folder / f"{kind}-{hashlib.sha256(header.encode()).hexdigest()[:16]}.safetensors"
    files.write_bytes(path, safetensors.numpy.save(arrays, {"header": header}))
    return {name: (path, row) for row, name in enumerate(keys)}


def cached(folders: Iterable[Path], kind: str) -> dict[str, Place]:
    """The place of each image in an undamaged chunk of that kind, anywhere under `folders`."""
    found: dict[str, Place] = {}
    for path in (p for folder in folders for p in sorted(folder.glob(f"**/{kind}-*.safetensors"))):
        with suppress(SafetensorError, OSError), safe_open(path, "numpy") as chunk:
            for row, name in enumerate(json.loads(chunk.metadata()["header"])["keys"]):
                found.setdefault(name, (path, row))
    return found


def write_shard(folder: Path, places: Mapping[int, Place], made: Mapping[str, Any]) -> None:
    """Index some rows of a source, and link their chunks so that the folder needs no other.

    `made` says how the images were passed, and a reader must expect the same.
    """
    for path in {path for path, _ in places.values() if path.parent != folder}:
        if not (folder / path.name).exists() or not path.samefile(folder / path.name):
            files.link(path, folder / path.name)
    rows = {row: f"{path.name}:{number}" for row, (path, number) in places.items()}
    files.write_document(folder / INDEX, "tokens", {"made": made, "rows": rows})


class Tokens:
    """Shards, read as one store by the rows of their source."""

    def __init__(self, shards: Iterable[Path], made: Mapping[str, Any]) -> None:
        self.places: dict[int, Place] = {}
        for folder in shards:
            index = files.read_document(folder / INDEX, "tokens")
            if index["made"] != made:
                raise TypeError(f"The plan wants tokens of {made}, and gives {index['made']}.")
            for row, place in index["rows"].items():
                name, _, number = place.partition(":")
                self.places[int(row)] = folder / name, int(number)

    def take(self, rows: Iterable[int]) -> "Tokens":
        """Those of some rows, numbered from 0."""
        return Tokens._at(self.places[row] for row in rows)

    @staticmethod
    def joined(stores: Iterable["Tokens"]) -> "Tokens":
        """The rows of several, in turn and numbered from 0."""
        return Tokens._at(each.places[row] for each in stores for row in sorted(each.places))

    @staticmethod
    def _at(places: Iterable[Place]) -> "Tokens":
        tokens = Tokens([], {})
        tokens.places = dict(enumerate(places))
        return tokens

    def batches(self, rows: NDArray[np.int64], size: int = 64) -> Iterator[Arrays]:
        for start in range(0, len(rows), size):
            found: dict[str, list[NDArray[Any]]] = {}
            for path, row in (self.places[row] for row in rows[start : start + size]):
                with safe_open(path, "numpy") as chunk:
                    for name in chunk.keys():  # noqa: SIM118 (not a dict)
                        found.setdefault(name, []).append(chunk.get_slice(name)[row : row + 1])
            yield {name: np.concatenate(parts) for name, parts in found.items()}
