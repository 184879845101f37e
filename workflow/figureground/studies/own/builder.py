"""The kinds of job that every study of a user's own images is made of."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from figureground.data.layouts.entries import Entry, digest, write_listing
from figureground.engine import job as jobs
from figureground.engine.declarations import settings_class
from figureground.engine.job import Job
from figureground.errors import FiguregroundError
from figureground.specs.studies import DEFAULT_SETTING
from figureground.studies.options import OwnStudy, Training
from figureground.studies.recipes import Recipe
from figureground.studies.training import training
from figureground.support import files, layout

Parts = dict[str, list[Entry]]


@dataclass
class Builder:
    name: str
    study: OwnStudy
    root: Path
    #: What opens the key in a message.
    where: str

    def __post_init__(self) -> None:
        self.output = self.study.output or self.root / self.name
        self.unpacked = self.root / "cache" / "unpacked"
        self.ignored = {self.root.resolve(), self.output.resolve()}
        self.places = {"output": str(self.output)}

    def ingest(self, parts: Parts, shapes: Mapping[str, dict[str, Any]]) -> dict[str, Job]:
        """One job a part, so that a new test image retrains nothing."""
        listing = write_listing(self.root / "cache" / "listings", parts)
        self.places["listing"] = str(listing)
        described = [[(e.item, e.split, e.metadata) for e in part] for part in parts.values()]
        self.described = jobs.digest(described)
        return {
            part: Job(
                "ingest",
                {"study": self.name, "part": part},
                {"content": digest(entries), **shapes[part]},
                places=self.places | {"part": part},
            )
            for part, entries in parts.items()
        }

    def stage(
        self,
        stage: str,
        settings: dict[str, Any],
        inputs: dict[str, Job],
        after: tuple[Job, ...] = (),
        modules: tuple[str, ...] = (),
    ) -> Job:
        """A `preview` or `assess` job, which writes a page."""
        command = self.study.command
        pages = [files.sha256(path) for path in sorted(layout.PACKAGE.glob("report/*.html"))]
        settings = settings | {"command": command, "described": self.described, "pages": pages}
        write = "report.audit::write" if command == "audit" else f"stages._{command}::assess"
        write = write if stage == "page" else f"stages._{command}::preview"
        modules = f"figureground.{write}", *modules
        return Job(stage, {"study": self.name}, settings, inputs, modules, self.places, after)

    def train(
        self,
        name: str,
        recipes: dict[str, Recipe],
        seed: int,
        inputs: dict[str, Job],
        after: Job,
        snapshots: int = 1,
    ) -> Job:
        names = {"study": self.name, "setting": DEFAULT_SETTING, "experiment": name, "seed": seed}
        labels = {"labels": "contexts"} if settings_class(recipes["train"].method).labels else {}
        return training(names, recipes, inputs, {"snapshots": snapshots, **labels}, (after,))

    def held_out(self, classes: Sequence[str]) -> list[str]:
        """The classes that a second model does without, to measure "none of these" on."""
        if not (isinstance(self.study, Training) and self.study.reject):
            return []
        if len(classes) < 3:
            raise FiguregroundError(
                f"{self.where}reject: it is measured on a held-out class, which takes three "
                "classes or more. Leave it out, and give a threshold when you predict."
            )
        return list(classes[2::5])
