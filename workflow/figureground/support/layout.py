"""Where the workflow's own files are, in a checkout and in an installed wheel."""

import os
from pathlib import Path

PACKAGE = Path(__file__).resolve().parents[1]
ROOT = PACKAGE / "_workflow" if (PACKAGE / "_workflow").is_dir() else PACKAGE.parents[1]
IS_CHECKOUT = ROOT != PACKAGE / "_workflow"

SNAKEFILE = ROOT / "Snakefile"
PRESETS = ROOT / "workflow" / "presets"
SOURCES = ROOT / "workflow" / "sources.yaml"
PUBLISHED = ROOT / "results" / "reference" / "published.csv"
COSTS = ROOT / "results" / "reference" / "costs.csv"
ENVIRONMENT = ROOT / "envs" / "environment.yaml"

_FETCHED = "FIGUREGROUND_FETCHED"


def use_fetched(results: Path) -> None:
    """From now on, look first for what the `fetch` target put in that results folder."""
    os.environ[_FETCHED] = str(results.absolute() / "downloads")


def fetched(kind: str) -> Path | None:
    """The folder of fetched `fonts` or `weights`, which need not exist."""
    return Path(os.environ[_FETCHED], kind) if _FETCHED in os.environ else None


def python_path() -> str:
    """The value of PYTHONPATH with which another process finds this checkout first."""
    return os.pathsep.join(filter(None, [str(PACKAGE.parent), os.environ.get("PYTHONPATH")]))
