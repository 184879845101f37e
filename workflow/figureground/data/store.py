"""Decoded images on disk, as memory-mapped uint8 arrays."""

import hashlib
import mmap
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from figureground.support import files

#: The arrays that a split does not copy.
LARGE = ("images", "features")


def write_array(path: Path, array: NDArray[Any]) -> None:
    with files.atomic(path) as scratch:
        np.save(scratch, array, allow_pickle=False)


@dataclass(frozen=True)
class Rows:
    """Some rows of a mapped array. As much of an array as stores need, read when it is indexed."""

    source: NDArray[Any]
    rows: NDArray[np.int64]

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def shape(self) -> tuple[int, ...]:
        return len(self), *self.source.shape[1:]

    def __getitem__(self, rows: Any) -> NDArray[Any]:
        taken = np.asarray(self.source).take(self.rows[rows], 0)
        release(self.source)
        return taken

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        return self[:]


def release(*arrays: Any) -> None:
    """Mapped pages count towards a job's memory once read, until they are given back."""
    for array in arrays:
        if isinstance(getattr(array, "base", None), mmap.mmap) and hasattr(mmap, "MADV_DONTNEED"):
            array.base.madvise(mmap.MADV_DONTNEED)


def batches(
    images: NDArray[np.uint8], size: int, first: int = 0, end: int | None = None
) -> Iterator[NDArray[np.uint8]]:
    """Copies of consecutive rows, for a pass over more images than memory holds."""
    end = len(images) if end is None else end
    for start in range(first, end, size):
        yield np.array(images[start : min(start + size, end)])
        release(images)


def describe(
    folder: Path, count: int, sha256: str, classes: Sequence[str], arrays: list[str], **more: Any
) -> dict[str, Any]:
    """Write the file that makes a folder of arrays a store."""
    description = {"images": count, "sha256": sha256}
    layout = {"classes": classes, "arrays": arrays} | {k: v for k, v in more.items() if v}
    files.write_document(folder / "store.json", "store", description | layout)
    return description


@dataclass(frozen=True)
class Store:
    images: NDArray[np.uint8]  # (N, C, H, W)
    labels: NDArray[np.int64]  # (N,), indices into `classes`
    classes: tuple[str, ...]
    #: (N,), as names or numbers. Unless `usual` says otherwise, k is the usual one of class k.
    contexts: NDArray[Any] | None = None
    domains: NDArray[np.str_] | None = None  # (N,)
    #: (N, F, 1, 1), of a frozen network, as uint8 or float16. They are trained on instead.
    features: NDArray[Any] | None = None
    #: (N,): in a split, each image's row in its source, and in that one's tokens.
    rows: NDArray[np.int64] | None = None
    #: (N, G, G) from 0 to 255: how likely each patch is to show the object.
    masks: NDArray[np.uint8] | None = None
    #: (N, D) and (N, 2 D): an encoder's features of the ground, and of a crop of it alone.
    grounds: NDArray[np.float16] | None = None
    crops: NDArray[np.float16] | None = None
    #: (N,): whether that crop shows none of the object.
    clear: NDArray[np.bool_] | None = None
    #: (N,): whether the context is a usual one for the class, where the two do not pair off.
    usual: NDArray[np.bool_] | None = None
    #: (N, M, 5): in whole scenes, each object as x1, y1, x2, y2 and its class; spare rows are -1.
    boxes: NDArray[np.float32] | None = None
    #: (N,): whether each image of a product is a composite.
    synthetic: NDArray[np.bool_] | None = None
    #: (N,): for a user's images, each one's path from their folder.
    names: NDArray[np.str_] | None = None
    #: (N,): a key that the images of one item share, and copies of one photo.
    items: NDArray[np.str_] | None = None
    #: The kind and share by which `cropping.fit` makes such an image of its file.
    crop: tuple[Any, ...] | None = None

    def __len__(self) -> int:
        return len(self.labels)

    def take(self, rows: NDArray[np.int64]) -> Self:
        taken = {name: array[rows] for name, array in self._arrays().items()}
        release(self.images)
        return replace(self, **taken)

    @classmethod
    def joined(cls, stores: Sequence[Self]) -> Self:
        """The rows of stores with the same classes, in turn, with the arrays that all have."""
        each = [store._arrays() for store in stores if len(store)]
        shared = [name for name in each[0] if all(name in arrays for arrays in each)]
        arrays: dict[str, Any] = {
            name: np.concatenate([arrays[name] for arrays in each]) for name in shared
        }
        return cls(classes=stores[0].classes, **arrays)

    @property
    def inputs(self) -> NDArray[Any]:
        """What a network is given."""
        return self.images if self.features is None else self.features

    def groups(self) -> list[int]:
        """For each row, the first row that shows the same item. No split may part a group."""
        if self.items is None:
            return list(range(len(self)))
        _, firsts, places = np.unique(self.items, return_index=True, return_inverse=True)
        return firsts[places].tolist()

    @property
    def aligned(self) -> NDArray[np.bool_] | None:
        """Whether each image has a usual context of its class, if that is known."""
        if self.usual is None and self.contexts is not None and self.contexts.dtype.kind == "i":
            return self.contexts == self.labels
        return self.usual

    def _arrays(self) -> dict[str, Any]:
        return {k: v for k, v in vars(self).items() if isinstance(v, np.ndarray | Rows)}

    def listing(self) -> Self:
        """Without its pixels, to take a split of and save beside its `source`."""
        nothing = np.empty((len(self), 0, 0, 0), np.uint8)
        return replace(self, images=nothing, features=None, rows=np.arange(len(self)))

    def only(self, classes: Sequence[str]) -> Self:
        """The images of `classes`, labelled by their place among them."""
        places = np.array([classes.index(c) if c in classes else -1 for c in self.classes])
        kept = self.take(np.flatnonzero(places[self.labels] >= 0))
        return replace(kept, labels=places[kept.labels], classes=tuple(classes))

    def save(self, folder: Path, source: Path | None = None) -> dict[str, Any]:
        """Write the store and return its description, which holds a digest of its content."""
        written = {k: v for k, v in self._arrays().items() if not (source and k in LARGE)}
        digest = hashlib.sha256()
        for name, array in written.items():
            array = np.ascontiguousarray(array)
            digest.update(array.reshape(-1).view(np.uint8).data)
            write_array(folder / f"{name}.npy", array)
        place = source and Path(os.path.relpath(source, folder)).as_posix()
        layout = self.classes, list(written)
        return describe(
            folder, len(self), digest.hexdigest(), *layout, crop=self.crop, source=place
        )

    @classmethod
    def open(cls, folder: Path) -> Self:
        description = files.read_document(folder / "store.json", "store")
        arrays: dict[str, Any] = {}
        for name in description["arrays"]:
            path = folder / f"{name}.npy"
            try:
                arrays[name] = np.load(path, mmap_mode="r", allow_pickle=False)
            except (OSError, ValueError, EOFError) as error:
                raise files.damaged(path, error) from None
        if "source" in description:
            whole = cls.open(Path(os.path.normpath(folder / description["source"])))._arrays()
            arrays |= {name: Rows(whole[name], arrays["rows"]) for name in LARGE if name in whole}
        crop = tuple(description.get("crop", ())) or None
        return cls(classes=tuple(description["classes"]), crop=crop, **arrays)


def open_data(inputs: Mapping[str, Path]) -> Store:
    """What a job trains on: its input `data`, followed by any `data 2`, `data 3` and so on."""
    stores = [Store.open(folder) for name, folder in inputs.items() if name.split()[0] == "data"]
    return stores[0] if len(stores) == 1 else Store.joined(stores)
