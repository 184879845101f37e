"""Decode one part of a user's images into a store, and note those that cannot be read."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import NotRequired, TypedDict

import numpy as np
from numpy.typing import NDArray

from figureground.data.growing import GrowingStore
from figureground.data.images.limits import broken_lines
from figureground.data.images.pictures import Broken, enough_for
from figureground.data.layouts import drawings
from figureground.data.layouts.entries import Entry, read_listing
from figureground.data.layouts.names import the
from figureground.data.layouts.splits import groups
from figureground.errors import FiguregroundError
from figureground.specs.stage import STORE, Stage
from figureground.support import files
from figureground.support.jobs import JobContext, log
from figureground.support.messages import Progress

#: The most files and the most bytes of pixels in a batch. Progress is saved after each batch.
FILES, BYTES = 2000, 2**26
#: The parts that must have a readable image of every class.
LEARNED = ("train", "templates")


class Settings(TypedDict):
    #: A digest of the files and their labels.
    content: str
    classes: list[str]
    #: A digest of the items that the user has named, if any.
    items: NotRequired[str]
    #: For drawings, their kind. The rest is for photographs.
    artwork: NotRequired[str]
    side: NotRequired[int]
    crop: NotRequired[tuple[str, float]]
    mirror: NotRequired[bool]
    #: A digest of the context labels, if the store is to hold them.
    contexts: NotRequired[str]
    #: Class -> the contexts that are usual for it.
    usual: NotRequired[dict[str, list[str]]]
    #: Where no preview reports broken files, the key that would let it go on without them.
    refusal: NotRequired[str]


STAGE = Stage(
    "cache/ingest/{study}/{part}-{key}", Settings, outputs=(STORE,), threads="all", revision=2
)


def _template(entry: Entry, kind: str) -> NDArray[np.uint8]:
    from figureground.synthesis import templates

    drawing = drawings.open_drawing(entry)
    if templates.is_blank(drawing):
        raise Broken("it is blank")
    return templates.AS_TEMPLATE[kind](drawing)


def _photo(entry: Entry, settings: Settings) -> NDArray[np.uint8]:
    from figureground.data.images.cropping import fit_one

    side, (kind, share) = settings["side"], settings["crop"]
    photo = fit_one(entry.pixels(enough_for(side, kind, share)), side, kind, share)
    return photo[..., ::-1] if settings.get("mirror") else photo


def _pool(job: JobContext) -> ThreadPoolExecutor:
    if "artwork" in job.settings:
        return ThreadPoolExecutor(1)
    import torch  # templates need not wait for it

    return ThreadPoolExecutor(job.threads, initializer=torch.set_num_threads, initargs=(1,))


def _decode(settings: Settings, entry: Entry) -> NDArray[np.uint8] | str:
    """An image's pixels, or the reason why it cannot be read."""
    try:
        kind = settings.get("artwork")
        image = _template(entry, kind) if kind else _photo(entry, settings)
    except Broken as reason:
        return str(reason)
    if entry.index is None and files.sha256(entry.file) != entry.checksum:
        raise FiguregroundError(
            f"{entry.file} changed after planning. Start again; if this comes back, delete "
            "cache/checksums in the results folder."
        )
    return image


def run(job: JobContext[Settings]) -> None:
    settings, store = job.settings, GrowingStore(job.folder)
    entries = read_listing(Path(job.places["listing"]), job.places["part"])
    places = {name: place for place, name in enumerate(settings["classes"])}
    job.scratch.append(store.progress)
    done, broken = store.notes.get("done", 0), store.notes.get("broken", [])
    if done:
        log.info("resuming at image %d of %d", done, len(entries))
    each = 3 * settings.get("side", 256) ** 2
    store.require_room((len(entries) - done) * each)
    size, progress = min(FILES, BYTES // each), Progress(len(entries), done, 10, "image")
    with _pool(job) as pool:
        for start in range(done, len(entries), size):
            batch, images, labels = entries[start : start + size], [], []
            for entry, found in zip(
                batch, pool.map(partial(_decode, settings), batch), strict=True
            ):
                if isinstance(found, str):
                    broken.append([entry.name, found])
                else:
                    images.append(found)
                    labels.append(places[entry.label])
                progress.update(done := done + 1)
            store.append(images, labels, {"done": done, "broken": broken})
    if not store.labels and job.places["part"] == "train":
        name, reason = broken[0]
        raise FiguregroundError(
            f"None of the {len(broken):,} training images can be read, as {name}: {reason}. "
            "Replace them."
        )
    unread = dict(broken)
    if unread and (key := settings.get("refusal")):
        raise FiguregroundError(
            f"{len(unread):,} image(s) cannot be read:{broken_lines(unread)}\n"
            f"Replace or remove them, or set {key} to true."
        )
    read = [entry for entry in entries if entry.name not in unread]
    present = {entry.label for entry in read}
    lost = [name for name in places if name not in present]
    if lost and job.places["part"] in LEARNED:
        raise FiguregroundError(
            f"There is no readable image of {the('class', lost)} to learn from. Add some."
            f"{broken_lines(unread)}"
        )
    more = {"names": np.array([entry.name for entry in read], str)}
    if "artwork" not in settings and any(places):  # only labelled photos are cross-validated
        more["items"] = np.array([read[leader].name for leader in groups(read)], str)
    if "contexts" in settings:
        more["contexts"] = np.array([entry.context for entry in read])
    if usual := settings.get("usual"):
        more["usual"] = np.array([entry.context in usual[entry.label] for entry in read])
    job.results |= store.finish(list(places), settings.get("crop"), **more) | {"broken": broken}
    job.results["unreadable"] = len(broken)
