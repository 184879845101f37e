"""All the jobs of one invocation, as the engine sees them. `studies.planner` fills it."""

import re
import sys
from pathlib import Path

from figureground.data.layouts.names import is_junk, listing
from figureground.engine.fingerprints import CodeCache
from figureground.engine.job import Job, needed
from figureground.errors import FiguregroundError
from figureground.specs.config import Config
from figureground.support import layout
from figureground.support.jobs import RECORD

#: How a preset's report.html and runs.csv begin, in every release.
REPORT_START = (
    rb"<title>figureground: (Does the classifier read the object\?|[^<]* results)</title>"
)
RUNS_START = rb"\Astudy,setting,experiment,seed,"


def _begins_with(path: Path, pattern: bytes) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return bool(re.search(pattern, file.read(1000)))


class Graph:
    def __init__(self, config: Config) -> None:
        self.config, self.root = config, Path(config.results)
        self._check_folders()
        layout.use_fetched(self.root)
        self.code = CodeCache(self.root)
        #: What runs the jobs, and its conda environment. `--sdm conda` changes both.
        self.python, self.environment = [sys.executable], str(layout.ENVIRONMENT)
        #: The last job of each run that joins the tables.
        self.evaluations: list[Job] = []
        #: The jobs that write the pages of `learn`, `audit` and `debias`.
        self.own: list[Job] = []
        #: The stages that have one job, such as `report`.
        self.singles: dict[str, Job] = {}
        #: Those, and all the jobs before them.
        self.by_folder: dict[str, Job] = {}
        #: What the user should know about runs that are left out.
        self.notice = ""

    @property
    def has_report(self) -> bool:
        """Whether any study of the preset runs, and so its tables and report are made."""
        return "report" in self.singles

    @property
    def pending(self) -> list[Job]:
        """Those without a record that the runs and the user's studies need, the last first."""
        return list(needed([*self.evaluations, *self.own], self.is_done).values())

    @property
    def jobs(self) -> list[Job]:
        return list(self.by_folder.values())

    @property
    def goals(self) -> list[str]:
        """All that the default target asks for."""
        found = [self.record(job) for job in (*self.own, *self.evaluations)]
        if self.has_report:
            found += [
                self.record(self.singles["report"]),
                self.path("report.html"),
                self.path("tables", "runs.csv"),
            ]
        return found

    def _check_folders(self) -> None:
        mirror = self.config.mirror_folder
        if mirror and not mirror.is_dir():
            key = "mirror" if self.config.mirror else "FIGUREGROUND_MIRROR"
            raise FiguregroundError(f"{key}: {mirror} is not a folder. Correct it or unset it.")
        existing = next(path for path in (self.root, *self.root.parents) if path.exists())
        if not existing.is_dir():
            raise FiguregroundError(f"results: {existing} is a file. Name a folder.")

    def check_report_folders(self) -> None:
        """Refuse a results folder in which the report, tables or figures could replace a user's.

        No job can check this, because Snakemake deletes a job's outputs before it starts.
        """
        report = self.root / "report.html"
        is_our_report = _begins_with(report, REPORT_START)
        theirs = [report] if report.exists() and not is_our_report else []
        # Any one sign is enough, as the user may have deleted the others.
        is_our_folder = (
            is_our_report
            or _begins_with(self.root / "tables" / "runs.csv", RUNS_START)
            or (self.root / "cache" / "tables").is_dir()
        )
        if not is_our_folder:
            for folder in (self.root / "tables", self.root / "figures"):
                theirs += [folder] if folder.is_file() else sorted(folder.glob("*"))
        names = [
            path.relative_to(self.root).as_posix() for path in theirs if not is_junk(path.name)
        ]
        if names:
            raise FiguregroundError(
                f"results: {self.root} holds {listing(names, 3)}, which this workflow did not "
                "write and could replace. Move them, or name another folder with "
                "--config results=FOLDER."
            )

    def path(self, *parts: str) -> str:
        return self.root.joinpath(*parts).as_posix()

    def record(self, job: Job) -> str:
        return self.path(job.folder, RECORD)

    def is_done(self, job: Job) -> bool:
        return Path(self.record(job)).is_file()
