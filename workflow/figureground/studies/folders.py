"""A user's folders as the source of a study. Listing and splitting them is part of planning."""

import statistics
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from figureground.data.images import limits, pictures
from figureground.data.layouts import photos, splits
from figureground.data.layouts.entries import Entry, recall_checksums, write_listing
from figureground.data.layouts.entries import digest as content_digest
from figureground.data.layouts.names import WORK, check_classes
from figureground.data.subsets import spread
from figureground.engine.job import Job, digest
from figureground.errors import FiguregroundError
from figureground.specs.studies import ImagesStudy
from figureground.studies import routes
from figureground.studies.data import Data, Encoding, Run, with_masks
from figureground.studies.experiments import Experiment
from figureground.studies.needs import backbone_job
from figureground.studies.options import OwnStudy, Photos

#: The side at which photographs are decoded, unless they are smaller. timm's networks get double.
SIDES = {"quick": 48, "standard": 64, "long": 112}
#: The same for a frozen encoder, which reads even small images best when they are enlarged.
ENCODER_SIDES = {"quick": 168, "standard": 224, "long": 336}
#: The most images that a probe's forest is fitted on.
FOREST = {"quick": 4_000, "standard": 10_000, "long": 40_000}

Parts = dict[str, list[Entry]]
#: A small part is still shared out in shards of this many images, or it would leave cores idle.
SHARD = 150


@dataclass
class Workspace:
    """Where one study of a user's images reads and writes, and the parts that it has listed."""

    name: str
    options: OwnStudy
    #: The results folder.
    root: Path
    #: What goes before a key in a message, such as `own.pets.`.
    where: str
    parts: Parts = field(default_factory=dict)
    #: Where its jobs find the user's files and put their own.
    places: dict[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.output = self.options.output or self.root / self.name
        self.unpacked = self.root / "cache" / "unpacked"
        #: Folders that hold no input, even if they lie inside one.
        self.ignored = {self.root.resolve(), self.output.resolve()}
        self.places["output"] = str(self.output)

    def enlist(self, parts: Parts) -> None:
        """Write the list of files from which jobs learn where each image is."""
        self.parts = parts
        self.places["listing"] = str(write_listing(self.root / "cache" / "listings", parts))

    def ingest(self, part: str, **settings: Any) -> Job:
        """The job that decodes one part. Each has its own, so a new test image retrains nothing."""
        entries = self.parts[part]
        settings = {"content": content_digest(entries), **settings}
        if any(items := [entry.item for entry in entries]):
            settings["items"] = digest(items)
        names, places = {"study": self.name, "part": part}, self.places | {"part": part}
        return Job("ingest", names, settings, places=places)


class PhotoFolder:
    """A user's labelled images. Its method `data` is the source of their study."""

    def __init__(self, workspace: Workspace, options: Photos, shards: int) -> None:
        self.workspace, self.options = workspace, options
        #: How many jobs share the training images' pass through an encoder.
        self.shards = options.shards or shards
        self.entries = entries = photos.scan(
            options.images,
            workspace.unpacked,
            workspace.ignored,
            options.metadata,
            options.label,
            options.context,
        )
        self.training = [entry for entry in entries if entry.split in ("", "train")] or entries
        self.classes = photos.classes_of(self.training)
        check_classes(self.classes, options.images, photos.LAYOUT)
        photos.require_known(entries, self.classes, "the training images")
        self.usual_side = _usual_side(self.training)
        self.route = routes.choose(options, self.training, self.usual_side, workspace.where)
        recall_checksums(entries, workspace.root / "cache" / "checksums" / f"{workspace.name}.json")
        #: The parts whose stores hold context labels. Relabelling the others decodes nothing again.
        self.labelled: Collection[str] = ()
        #: Where no preview reports broken files, the key that lets the study go on without them.
        self.refusal: str | None = None
        #: Jobs that must succeed before any costly one starts.
        self.after: tuple[Job, ...] = ()
        self._stores: dict[tuple[str, int], Job] = {}

    def split(self) -> None:
        parts = splits.split(self.entries)
        if not all(parts.values()):
            raise FiguregroundError(
                f"{self.options.images} has too few different images or items to split into "
                "training, validation and test sets. Give each class three or more."
            )
        self.workspace.enlist(parts)

    def side(self, encoder: str | None) -> int:
        """The side at which the images are decoded, for a frozen encoder or for none."""
        options = self.options
        if options.size or encoder:
            return options.size or ENCODER_SIDES[options.effort]
        wanted, least = SIDES[options.effort], 16
        if options.timm:
            wanted, least = 2 * wanted, 64
        return max(min(wanted, round(self.usual_side * options.zoom)), least)

    def stores(self, encoder: str | None) -> dict[str, Job]:
        """The job that decodes each part."""
        side, crop = self.side(encoder), [self.options.crop, self.options.zoom]
        for part in self.workspace.parts:
            if (part, side) not in self._stores:
                more = self._contexts(part) | ({"refusal": self.refusal} if self.refusal else {})
                self._stores[part, side] = self.workspace.ingest(
                    part, side=side, crop=crop, classes=self.classes, **more
                )
        return {part: self._stores[part, side] for part in self.workspace.parts}

    def data(self, run: Run, experiment: Experiment, validates: bool) -> Data:
        study = experiment.study
        assert isinstance(study, ImagesStudy)
        stores = self.stores(study.backbone)
        data = Data(
            stores["train"],
            {"test": stores["test"]},
            validation=stores["validation"] if validates else None,
            balanced=stores["validation"] if experiment.method.balanced_set else None,
            everything=tuple(stores.values()) if study.refit else (),
        )
        return self.encoded(data, study.backbone, study.flip)

    def encoded(self, data: Data, encoder: str | None, flip: bool = False) -> Data:
        """`data` as networks and probes read it: with an encoder's features, if there is one."""
        options, parts = self.options, self.workspace.parts
        probing = {"forest": FOREST[options.effort], "backbone": options.timm, "seed": options.seed}
        data = replace(data, probing=probing, after=self.after)
        if not encoder:
            return data
        encoding = Encoding(backbone_job(encoder), "figure", self._reused(), self.after)

        def tokens(store: Job, **way: bool) -> dict[str, Job]:
            count = len(parts[store.names["part"]])
            shards = round(self.shards * count / len(parts["train"]))
            return encoding.shared(store, max(shards, min(self.shards, count // SHARD)), **way)

        return with_masks(data, encoding, tokens, flip)

    def _reused(self) -> dict[str, str]:
        if not (reuse := self.options.reuse):
            return {}
        if not (reuse / WORK).is_dir():
            raise FiguregroundError(
                f"{self.workspace.where}reuse: {reuse} is no output of audit or debias. "
                "Correct it or leave it out."
            )
        return {"reuse": str(reuse / WORK / "results" / "cache")}

    def _contexts(self, part: str) -> dict[str, Any]:
        """The settings that give a store its context labels, and say which of those are usual.

        A context is usual for a class unless the training images have another twice as often.
        """
        parts = self.workspace.parts
        if part not in self.labelled or not any(contexts := [e.context for e in parts[part]]):
            return {}
        counts = Counter((entry.label, entry.context) for entry in parts["train"])
        if not all(contexts) or not all(context for _, context in counts):
            return {"contexts": digest(contexts)}
        most = {label: count for (label, _), count in reversed(counts.most_common())}
        pairs = sorted(pair for pair, count in counts.items() if 2 * count >= most[pair[0]])
        usual = {label: [context for own, context in pairs if own == label] for label in most}
        return {"contexts": digest(contexts), "usual": usual}


def _usual_side(entries: Sequence[Entry]) -> int:
    """The median short side of a sample of the images."""
    sample = [entries[index] for index in spread(len(entries), 50)]
    sides = [
        pictures.short_side(e.file) if e.index is None else e.pixels().shape[1] for e in sample
    ]
    return statistics.median_low([side for side in sides if side] or [limits.PIXELS])
