"""Reads the frames of a video file, by OpenCV's FFmpeg."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from figureground.data.images.limits import Broken, check_pixels
from figureground.support.messages import Progress

SUFFIXES = frozenset({".mp4", ".m4v", ".mov", ".avi", ".mkv", ".webm", ".mpg", ".mpeg", ".wmv"})
#: How the files of those containers begin. FFmpeg goes by content, and would also follow a playlist
#: with such a name to other files and hosts, so it is given nothing else.
SIGNATURES = (
    rb"....(?:ftyp|moov|mdat|free|skip|wide)",
    rb"RIFF....AVI ",
    rb"\x1a\x45\xdf\xa3",
    rb"\0\0\x01[\xba\xb3]",
    rb"\x30\x26\xb2\x75",
)
#: A video is cut short if it has less than this share of both the frames and the seconds that it
#: declares. Some containers only estimate one of the two.
COMPLETE = 0.9


@dataclass(frozen=True)
class Frame:
    #: Its place in the video, from 0, and the seconds from the start at which it is shown.
    number: int
    time: float
    #: RGB (3, H, W), upright.
    pixels: NDArray[np.uint8]


def is_video(path: Path) -> bool:
    return path.suffix.lower() in SUFFIXES and path.is_file()


def frames(path: Path, every: int = 1) -> Iterator[Frame]:
    """The first frame and each `every`-th after it, one at a time.

    Raises `Broken` if the file is no video, or after the last frame of one that is cut short.
    """
    import cv2

    video = _open(path)
    try:
        width, height = video.get(cv2.CAP_PROP_FRAME_WIDTH), video.get(cv2.CAP_PROP_FRAME_HEIGHT)
        check_pixels(int(width * height))
        declared, rate = int(video.get(cv2.CAP_PROP_FRAME_COUNT)), video.get(cv2.CAP_PROP_FPS)
        progress, seconds = Progress(max(declared, 1), interval=10, unit="frame"), 0.0
        for number in count():
            if not video.grab():
                break
            seconds = video.get(cv2.CAP_PROP_POS_MSEC) / 1000
            if number % every == 0:
                is_decoded, bgr = video.retrieve()
                if not is_decoded:
                    raise Broken(f"its frame {number} cannot be decoded")
                rgb = np.ascontiguousarray(bgr[..., ::-1].transpose(2, 0, 1))
                yield Frame(number, round(seconds, 3), rgb)
            progress.update(min(number + 1, progress.total))
    finally:
        video.release()
    if number == 0:
        raise Broken("it has no frame that can be decoded; convert it to H.264")
    if max(number, seconds * rate + 1) < COMPLETE * declared:
        raise Broken(f"it is cut short or damaged after {number:,} of its {declared:,} frames")


def _open(path: Path) -> Any:
    import cv2

    try:
        with path.open("rb") as file:
            head = file.read(16)
    except OSError as error:
        raise Broken(error.strerror or "it cannot be opened") from None
    if not any(re.match(signature, head, re.DOTALL) for signature in SIGNATURES):
        raise Broken("it is no video of a known format")
    os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")  # silent, as `Broken` gives the reason
    video = cv2.VideoCapture(os.fspath(path.absolute()), cv2.CAP_FFMPEG)
    if not video.isOpened():
        raise Broken("it is damaged, or its recording was never finished")
    video.set(cv2.CAP_PROP_ORIENTATION_AUTO, 1)
    return video
