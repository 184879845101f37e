"""The optional dependencies, by the names of their extras in pyproject.toml."""

from importlib.util import find_spec

from figureground.errors import FiguregroundError

MODULES = {
    "pretrained": ("timm",),
    "tensorboard": ("tensorboard",),
    "cluster": ("snakemake_executor_plugin_slurm", "snakemake_executor_plugin_cluster_generic"),
}


def installed(extra: str) -> bool:
    return all(find_spec(module) for module in MODULES[extra])


def advice(extra: str) -> str:
    return f'In a clone of figureground, run: pip install ".[{extra}]"'


def require(extra: str) -> None:
    if not installed(extra):
        raise FiguregroundError(f"This needs the optional '{extra}' packages. {advice(extra)}")
