"""The jobs from catalogue pictures to features, for a benchmark and for a user's alike."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from figureground.engine.job import Job
from figureground.studies.needs import Passed

#: The settings of a method that its composites depend on.
COMPOSING = ("size", "composites", "rotation")
#: The real photos that it takes to calibrate a model.
FEWEST_PHOTOS = 30


@dataclass(frozen=True)
class Products:
    #: A study, a setting and a seed.
    names: dict[str, Any]
    backbone: Job
    shards: int
    after: tuple[Job, ...] = ()

    def described(self, images: Job) -> Job:
        tokens = Passed(images, self.backbone, self.shards, after=self.after).tokens
        names = self.names | {"seed": images.names.get("seed", 0)}
        inputs = {"data": images, "backbone": self.backbone} | tokens
        return Job("features", names, {"pooling": "product"}, inputs, self.backbone.modules)

    def composed(self, inputs: dict[str, Job], options: Mapping[str, Any]) -> Job:
        """`inputs` are the templates, as `data`, and any `backgrounds`."""
        settings = {key: options[key] for key in COMPOSING} | {"seed": self.names["seed"]}
        job = Job("compose", self.names, settings, inputs, after=self.after)
        if not options["composites"]:  # nothing is random
            job = replace(job, names=self.names | {"seed": 0}, settings=settings | {"seed": 0})
        return self.described(job)

    def joined(self, parts: Mapping[str, Job]) -> Job:
        if len(parts) == 1:
            return next(iter(parts.values()))
        return Job("join", self.names, {}, dict(parts))
