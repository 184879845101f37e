"""A user's images as a study like any benchmark: methods and seeds in, tables and a report out."""

from collections import Counter
from copy import copy
from dataclasses import replace
from pathlib import Path
from typing import Any

from figureground.data.benchmarks.sources import Source
from figureground.data.layouts.entries import Entry
from figureground.engine.job import digest
from figureground.errors import FiguregroundError
from figureground.specs.settings import CONTROL, DEFAULT_METHODS, MethodSettings
from figureground.specs.studies import Study
from figureground.specs.validation import validate
from figureground.studies.datasets import Data, Run
from figureground.studies.experiments import check_method
from figureground.studies.needs import needs_of
from figureground.studies.options import Compared, experiment_name
from figureground.studies.own import efforts
from figureground.studies.own.builder import Builder
from figureground.studies.own.images import Images
from figureground.studies.recipes import SNAPSHOTS
from figureground.studies.routes import Route


class Comparison:
    def __init__(self, name: str, values: dict[str, Any], root: Path) -> None:
        self.name, self.where = name, f"own.{name}"
        self.study = study = validate(Compared, values, self.where)
        for method in study.methods or ():
            check_method(method, "bias", f"{self.where}.methods")
        self.listed = Images(Builder(name, study, root, f"{self.where}."), study)
        self.parts = self.listed.split()
        self.decoded: dict[str | None, Images] = {}

    @property
    def source(self) -> Source:
        sizes = ", ".join(f"{len(entries):,} {part}" for part, entries in self.parts.items())
        title = f"the images of {self.study.images.absolute().name} ({sizes})"
        return Source(title=title, credit=self.study.credit, reader="", parts={})

    def values(self) -> dict[str, Any]:
        """As a preset would give the study. `overrides` go on top."""
        study, backbone = self.study, self.listed.route.transformer
        methods = study.methods or (CONTROL, DEFAULT_METHODS[bool(backbone)])
        on_pixels = [m for m in methods if "pixels" in needs_of(m) or not backbone]
        count, side = len(self.parts["train"]), self.listed.side_for(None)
        shared = efforts.pixel_settings(study, CONTROL, count, side)
        experiments = {}
        for method in methods:
            own = efforts.pixel_settings(study, method, count, side)
            own = {key: value for key, value in own.items() if shared.get(key) != value}
            if method not in on_pixels or "tokens" in needs_of(method):
                own = {"backbone": backbone} if on_pixels else {}
            if (name := experiment_name(method)) in experiments:
                raise FiguregroundError(f"{self.where}.methods: two are named {name}. Keep one.")
            experiments[name] = {"method": method, **own}
        is_split = any(entry.split == "test" for entry in self.listed.entries)
        return {
            "kind": "images",
            "title": study.title or self.name,
            "about": study.about,
            "note": "" if is_split else "The test images are a random part, as biased as the rest.",
            "data": f"own/{self.name}",
            "has_contexts": all(entry.context for entry in self.parts["train"]),
            "seeds": study.seeds,
            "snapshots": SNAPSHOTS,
            "experiments": experiments,
        } | ({"training": shared} if on_pixels else {"backbone": backbone})

    def data(self, run: Run, study: Study, method: type[MethodSettings], validates: bool) -> Data:
        backbone = getattr(study, "backbone", None)
        if backbone not in self.decoded:
            self.decoded[backbone] = self._decode(backbone)
        images = self.decoded[backbone]
        train, validation, test = (images.data([part]) for part in self.parts)
        scoring = {"test": test} | ({"validation": validation} if validates else {})
        frozen = {"backbone": images.backbone, "features": train} if images.backbone else {}
        balanced = validation if method.balanced_set else None
        return Data(train, scoring, balanced, frozen, images.probe(["train"], train))

    def _decode(self, backbone: str | None) -> Images:
        images = copy(self.listed)
        images.builder, images.parts, images.pools = replace(images.builder), self.parts, {}
        images.take(Route(backbone, ""))
        strict = {} if self.study.skip_broken else {"refusal": f"{self.where}.skip_broken"}
        shapes = {p: images.shape | strict | self._contexts(e) for p, e in self.parts.items()}
        images.stores = images.builder.ingest(self.parts, shapes)
        images.pool(shards=2)
        return images

    def _contexts(self, entries: list[Entry]) -> dict[str, Any]:
        """A context is usual for a class unless the training images have another twice as often."""
        if not any(contexts := [entry.context for entry in entries]):
            return {}
        counts = Counter((entry.label, entry.context) for entry in self.parts["train"])
        if not all(contexts) or not all(context for _, context in counts):
            return {"contexts": digest(contexts)}
        most = {label: count for (label, _), count in reversed(counts.most_common())}
        pairs = sorted(pair for pair, count in counts.items() if 2 * count >= most[pair[0]])
        usual = {label: [context for own, context in pairs if own == label] for label in most}
        return {"contexts": digest(contexts), "usual": usual}
