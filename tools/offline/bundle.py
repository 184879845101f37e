"""Packs all that `make cuda` needs into one folder, for a machine without a network.

    make bundle ARGS="--python 3.12"

The folder is a clone of the current commit. Its `offline/` holds wheels, data, fonts and weights.
"""

import argparse
import json
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import tomllib
import zipfile
from collections.abc import Iterable, Mapping, Sequence
from importlib import metadata
from pathlib import Path

import pandas as pd
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from figureground.data.benchmarks.download import obtain
from figureground.data.benchmarks.sources import Source, shipped
from figureground.engine.job import needed
from figureground.errors import FiguregroundError
from figureground.specs import backbones
from figureground.specs.config import Config
from figureground.studies.prerequisites import runnable, stand_ins
from figureground.studies.runs import Runs
from figureground.support import layout
from tools.offline.campaign import STEPS, STUDIES

#: What the campaign needs besides the project's dependencies: to install it, and for its tests.
TOOLS = ("pip", "hatchling", "editables", "timm", "pytest", "hypothesis")
#: These have no wheel on PyPI. They are pure Python, so one that is built here runs anywhere.
SOURCE_ONLY = ("connection-pool",)
#: The wheels' platform unless another is given, and the number of photos to debias.
PLATFORM, PHOTOS = "manylinux_2_28_x86_64", 2000


def packages(roots: Iterable[str], python: str, installed: Mapping[str, str]) -> dict[str, str]:
    """The requirement of each package to carry, by name, with the version that is installed here.

    One that the other machine has `installed` is left out, with all that it depends on, if its
    version there suits everything that is carried.
    """
    markers = {"python_version": python, "python_full_version": f"{python}.0"}
    carried: dict[str, str] = {}
    waiting, seen = [Requirement(root) for root in roots], set[tuple[str, str]]()
    while waiting:
        requirement = waiting.pop()
        name = canonicalize_name(requirement.name)
        suits = name in installed and requirement.specifier.contains(installed[name], True)
        if suits and name not in carried:
            continue
        try:
            here = metadata.distribution(name)
        except metadata.PackageNotFoundError:  # only the other Python needs it
            carried[name] = f"{name}{requirement.specifier}"
            continue
        carried[name] = f"{name}=={here.version}"
        for extra in {"", *requirement.extras}:
            if (name, extra) not in seen:
                seen.add((name, extra))
                waiting += [
                    each
                    for each in map(Requirement, here.requires or ())
                    if not each.marker or each.marker.evaluate(markers | {"extra": extra})
                ]
    return carried


def _read_installed(path: Path) -> dict[str, str]:
    pins = (line.partition("==") for line in path.read_text(encoding="utf-8").splitlines())
    found = {canonicalize_name(name): version.strip() for name, _, version in pins if version}
    if not found:
        raise FiguregroundError(
            f"{path} lists no package. Write it on the other machine: pip list --format freeze"
        )
    return {name: version for name, version in found.items() if name != "pip"}  # it installs them


def _platforms(newest: str) -> list[str]:
    """A manylinux tag and all older ones, as pip matches each exactly."""
    if not newest.startswith("manylinux_2_"):
        return [newest]
    _, _, glibc, machine = newest.split("_", 3)
    older = [f"manylinux_2_{minor}_{machine}" for minor in range(int(glibc), 4, -1)]
    return [*older, *(f"manylinux{year}_{machine}" for year in (2014, 2010, 1))]


def _run(*words: object) -> None:
    if subprocess.run([str(word) for word in words], cwd=layout.ROOT).returncode:
        raise FiguregroundError(f"{words[0]} failed, for the reason above.")


def _add_wheels(folder: Path, python: str, platform: str, installed: Mapping[str, str]) -> None:
    project = tomllib.loads((layout.ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    carried = packages([*project["dependencies"], *TOOLS], python, installed)
    print(f"Getting {len(carried)} wheels for Python {python} on {platform}", flush=True)
    pip = sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"
    if built := [carried.pop(name) for name in SOURCE_ONLY if name in carried]:
        _run(*pip, "wheel", "--no-deps", "--wheel-dir", folder, *built)
    target = [f"--python-version={python}", *(f"--platform={tag}" for tag in _platforms(platform))]
    _run(*pip, "download", "--no-deps", "--dest", folder, *target, *carried.values())


def _add_source(source: Source, offline: Path, mirror: Path | None) -> None:
    """Add all its parts, as a mirror's smaller copy of a data set is recognised only when whole."""
    for file in (file for part in source.parts.values() for file in part.files):
        if not file.package:
            target = offline / ("fonts" if file.debian else "mirror") / file.path
            obtain(file, (file.url,) if file.url else source.urls, target, mirror)


def _add_studies(studies: Sequence[str], offline: Path) -> None:
    config = Config(preset="paper", studies=tuple(studies), experiments=("full",), seeds=(0,))
    runs = Runs(config.model_copy(update={"sources": stand_ins(config)}))
    jobs = needed([runs.job(run) for run in runnable(runs)[0]]).values()
    for name in sorted({job.settings["source"] for job in jobs if job.stage == "download"}):
        print(f"Getting {shipped()[name].title}", flush=True)
        _add_source(shipped()[name], offline, config.mirror_folder)


def _add_photos(offline: Path) -> None:
    """Add class folders of Waterbirds' training photos, and the backbone that reads them."""
    config = Config()
    source = shipped()[stand_ins(config).get("waterbirds", "waterbirds")]
    print(f"Getting {source.title}, and {backbones.DEFAULT}", flush=True)
    with tempfile.TemporaryDirectory(dir=offline) as scratch:
        _add_source(source, Path(scratch), config.mirror_folder)
        with zipfile.ZipFile(next(Path(scratch).rglob("*.zip"))) as archive:
            table = next(name for name in archive.namelist() if name.endswith("/metadata.csv"))
            rows = pd.read_csv(archive.open(table)).query("split == 0")
            for row in rows.sample(PHOTOS, random_state=0).itertuples():
                label, name = ("waterbird" if row.y else "landbird"), str(row.img_filename)
                target = offline / "photos" / label / Path(name).name
                target.parent.mkdir(parents=True, exist_ok=True)
                target.write_bytes(archive.read(table.removesuffix("metadata.csv") + name))
    snapshot = backbones.download(backbones.DEFAULT, backbones.pinned()[backbones.DEFAULT])
    shutil.copytree(snapshot, offline / "backbone")


def bundle(
    folder: Path, steps: Sequence[str], python: str, platform: str, installed: Path | None
) -> None:
    if folder.exists():
        raise FiguregroundError(f"{folder} exists. Remove it, or give another --output.")
    if subprocess.run(["git", "diff", "--quiet", "HEAD"], cwd=layout.ROOT).returncode:
        raise FiguregroundError("A bundle holds a commit, which its records name. Commit first.")
    there = _read_installed(installed) if installed else {}
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        clone = Path(scratch, "clone").absolute()
        _run("git", "clone", "--quiet", "--depth", 1, layout.ROOT.as_uri(), clone)
        (offline := clone / "offline").mkdir()
        (offline / "mirror").mkdir()
        if studies := [step for step in steps if step in STUDIES]:
            _add_studies(studies, offline)
        if "debias" in steps:
            _add_photos(offline)
        _add_wheels(offline / "wheels", python, platform, there)
        made_for = {"python": python, "uses_installed": bool(there), "steps": list(steps)}
        (offline / "bundle.json").write_text(json.dumps(made_for), encoding="utf-8")
        clone.rename(folder)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--output", type=Path, default=Path("dist/bundle"))
    parser.add_argument("--python", default=sysconfig.get_python_version(), help="such as 3.12")
    parser.add_argument("--platform", default=PLATFORM, help="the other machine's tag for wheels")
    parser.add_argument(
        "--installed",
        type=Path,
        help="what `pip list --format freeze` prints there; packages that suit are left out",
    )
    parser.add_argument("--steps", nargs="+", choices=STEPS, default=STEPS)
    given = parser.parse_args()
    try:
        bundle(given.output, given.steps, given.python, given.platform, given.installed)
    except (FiguregroundError, OSError) as error:
        sys.exit(f"Error: {error}")
    size = sum(path.stat().st_size for path in given.output.rglob("*") if path.is_file())
    print(f"Copy {given.output} ({size / 1e6:,.0f} MB) to the GPU machine. In it, run: make cuda")


if __name__ == "__main__":
    main()
