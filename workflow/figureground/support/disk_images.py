"""Images that stay on disk, for a training set that does not fit its device."""

import math
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from figureground.support.seeding import send


@dataclass(frozen=True)
class DiskImages:
    """Stands in for a uint8 tensor of images, with a length, a shape and rows by index or slice.

    Rows are read and not mapped, as mapped pages count towards a job's memory.
    """

    path: Path
    #: Where each row starts in the file.
    offsets: NDArray[np.int64]
    each: tuple[int, ...]
    device: torch.device

    @classmethod
    def of(cls, images: "np.memmap[Any, Any]", device: torch.device) -> Self:
        offsets = images.offset + math.prod(images.shape[1:]) * np.arange(len(images))
        return cls(Path(str(images.filename)), offsets, images.shape[1:], device)

    def __len__(self) -> int:
        return len(self.offsets)

    @property
    def shape(self) -> tuple[int, ...]:
        return len(self), *self.each

    def subset(self, rows: Tensor) -> Self:
        return replace(self, offsets=self.offsets[rows.cpu().numpy()])

    def __getitem__(self, rows: Tensor | slice) -> Tensor:
        offsets = self.offsets[rows if isinstance(rows, slice) else rows.cpu().numpy()]
        images = np.empty((len(offsets), *self.each), np.uint8)
        with self.path.open("rb", buffering=0) as file:
            for image, offset in zip(images, offsets.tolist(), strict=True):
                file.seek(offset)
                file.readinto(image.data)
        return send(torch.from_numpy(images), self.device)

    def index_select(self, axis: int, rows: Tensor) -> Tensor:
        assert axis == 0
        return self[rows]
