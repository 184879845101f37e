"""The `figureground` command."""

import sys

import typer

import figureground
from figureground import layout

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)


def _show_version(asked: bool) -> None:
    if asked:
        print(figureground.__version__)
        raise typer.Exit


@app.callback()
def main(
    version: bool = typer.Option(
        False, "--version", callback=_show_version, is_eager=True, help="Print the version."
    ),
) -> None:
    """Train image classifiers to read the object and ignore its context."""


@app.command(
    context_settings={"allow_extra_args": True, "ignore_unknown_options": True},
    options_metavar="[SNAKEMAKE ARGS]",
)
def run(context: typer.Context) -> None:
    """Run the workflow in this folder, on all cores unless told otherwise.

    Arguments go to Snakemake. A config.yaml in this folder is read if there is one.

    Example: figureground run --config preset=laptop studies=digits seeds=0
    """
    from snakemake.cli import main as snakemake

    # A later --cores wins, but this one would also beat a profile's.
    has_profile = any(word.startswith("--profile") for word in context.args)
    cores = [] if has_profile else ["--cores", "all"]
    sys.argv = ["snakemake", "--snakefile", str(layout.SNAKEFILE), *cores, *context.args]
    snakemake()
