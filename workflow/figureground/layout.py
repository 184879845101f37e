"""Where the workflow's own files are, in a checkout and in an installed wheel."""

from pathlib import Path

PACKAGE = Path(__file__).resolve().parent
ROOT = PACKAGE / "_workflow" if (PACKAGE / "_workflow").is_dir() else PACKAGE.parents[1]

SNAKEFILE = ROOT / "Snakefile"
PRESETS = ROOT / "workflow" / "presets"
SCRIPTS = ROOT / "workflow" / "scripts"
SOURCES = ROOT / "workflow" / "sources.yaml"
PUBLISHED = ROOT / "results" / "reference" / "published.csv"
