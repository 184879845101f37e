"""A user's labelled images as a source: listed, decoded part by part, and perhaps pooled."""

import statistics
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from figureground.data.images import limits, pictures
from figureground.data.layouts import photos, splits
from figureground.data.layouts.entries import Entry, recall_checksums
from figureground.data.layouts.names import WORK, check_classes
from figureground.data.subsets import spread
from figureground.engine.job import Job
from figureground.errors import FiguregroundError
from figureground.studies import routes
from figureground.studies.needs import Passed, backbone_job, network_sources
from figureground.studies.options import Photos
from figureground.studies.own import efforts
from figureground.studies.own.builder import Builder, Parts


@dataclass
class Images:
    builder: Builder
    study: Photos
    parts: Parts = field(default_factory=dict)
    stores: dict[str, Job] = field(default_factory=dict)
    pools: dict[str, Job] = field(default_factory=dict)

    def __post_init__(self) -> None:
        builder, study = self.builder, self.study
        places = builder.unpacked, builder.ignored
        entries = photos.scan(study.images, *places, study.metadata, study.label, study.context)
        self.entries = entries
        self.training = [entry for entry in entries if entry.split in ("", "train")] or entries
        self.classes = photos.classes_of(self.training)
        check_classes(self.classes, study.images, photos.LAYOUT)
        photos.require_known(entries, self.classes, "the training images")
        self.usual = _usual_side(self.training)
        self.take(routes.choose(study, self.training, self.usual, builder.where))
        recall_checksums(entries, builder.root / "cache" / "checksums" / f"{builder.name}.json")

    def take(self, route: routes.Route) -> None:
        self.route, self.side = route, self.side_for(route.transformer)
        self.backbone = backbone_job(route.transformer) if route.transformer else None
        crop = [self.study.crop, self.study.zoom]
        self.shape = {"side": self.side, "crop": crop, "classes": self.classes}

    def side_for(self, transformer: str | None) -> int:
        study = self.study
        if study.size or transformer:
            return study.size or efforts.TRANSFORMER_SIDES[study.effort]
        wanted = efforts.SIDES[study.effort] * (2 if study.timm else 1)
        return max(min(wanted, round(self.usual * study.zoom)), 64 if study.timm else 16)

    def split(self) -> Parts:
        parts = splits.split(self.entries)
        if not all(parts.values()):
            raise FiguregroundError(
                f"{self.study.images} has too few different images or items to split into "
                "training, validation and test sets. Give each class three or more."
            )
        return parts

    def names(self, setting: str) -> dict[str, Any]:
        return {"study": self.builder.name, "setting": setting, "seed": self.study.seed}

    def pool(self, shards: int, after: tuple[Job, ...] = ()) -> None:
        """The other parts wait their turn, so that work on the training images starts sooner."""
        if self.backbone is None:
            return
        places = {}
        if reuse := self.study.reuse:
            places["reuse"] = str(reuse / WORK / "results" / "cache")
            if not (reuse / WORK).is_dir():
                raise FiguregroundError(
                    f"{self.builder.where}reuse: {reuse} is no output of audit or debias. "
                    "Correct it or leave it out."
                )
        for part, store in self.stores.items():
            share = len(self.parts[part]) / len(self.parts["train"])
            count = max(round(share * (self.study.shards or shards)), 1)
            passed = Passed(store, self.backbone, count, places, after)
            self.pools[part] = passed.pooled(self.names(part), None, self.pools.get("train"))
            after = after if part != "train" else (passed.tokens["tokens0"],)

    def data(self, parts: Sequence[str], classes: Sequence[str] = ()) -> Job:
        if len(parts) == 1 and not classes:
            return (self.pools or self.stores)[parts[0]]
        inputs = {part: self.pools[part] for part in parts}
        return Job("join", self.names("all"), {"classes": classes or self.classes}, inputs)

    def probe(self, parts: Sequence[str], data: Job, after: tuple[Job, ...] = ()) -> Job:
        settings = {
            "forest": efforts.FOREST[self.study.effort],
            "backbone": self.study.timm,
            "seed": self.study.seed,
        }
        inputs = {"data": data}
        names = self.names(parts[0] if len(parts) == 1 else "all")
        modules = network_sources({"network": f"timm/{name}"} if (name := self.study.timm) else {})
        return Job("probe", names, settings, inputs, modules, self.builder.places, after)

    def shown(self, parts: Sequence[str]) -> dict[str, Job]:
        pools = {f"pool {part}": job for part, job in self.pools.items() if part in parts}
        return {part: self.stores[part] for part in parts} | pools


def _usual_side(entries: Sequence[Entry]) -> int:
    sample = [entries[index] for index in spread(len(entries), 50)]
    sides = [
        pictures.short_side(e.file) if e.index is None else e.pixels().shape[1] for e in sample
    ]
    return statistics.median_low([side for side in sides if side] or [limits.PIXELS])
