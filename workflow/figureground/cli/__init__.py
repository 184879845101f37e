"""The `figureground` command, with its subcommands `example` and `run`."""

import os
import re
import shlex
import time
from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

import figureground
from figureground.cli import models, studies
from figureground.cli.terminal import reporting
from figureground.support import extras, layout, messages
from figureground.support.allocator import collect_rarely

# Plain help, as importing rich would double the time that it takes.
app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.add_typer(studies.app)
app.add_typer(models.app)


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


@app.command()
def example(
    folder: Annotated[Path, typer.Argument(help="Where to put them. It may hold other files.")],
) -> None:
    """Write sample inputs for learn, audit and debias. This needs no network."""
    from figureground.data import examples

    with reporting():
        examples.write(folder)
    pictograms, digits, signs, checked, model = (
        shlex.quote(str(folder / name))
        for name in (examples.PICTOGRAMS, examples.DIGITS, "signs", "checked", "model")
    )
    typer.echo(
        f"Wrote drawings of signs to {pictograms}, and digits whose colour gives them away to "
        f"{digits}. Try:\n"
        f"  figureground learn {pictograms} -o {signs} --effort quick\n"
        f"  figureground audit {digits} -o {checked}\n"
        f"  figureground debias {digits} -o {model} --effort quick"
    )


@app.command(
    context_settings={"allow_extra_args": True, "ignore_unknown_options": True},
    options_metavar="[SNAKEMAKE ARGS]",
)
def run(context: typer.Context) -> None:
    """Run the workflow in this folder, on all cores unless told otherwise.

    Arguments go to Snakemake. A config.yaml in this folder is read if there is one. It shows its
    progress and then the result; --verbose shows all that goes to the log.

    Example: figureground run --config preset=laptop studies=digits seeds=0
    """
    from figureground.engine import launch

    with reporting():
        arguments = snakemake_arguments([word for word in context.args if word != "--verbose"])
    if is_verbose(context.args):
        collect_rarely()
        os.environ.update(launch.writable_cache(Path()))
        from snakemake.cli import main as snakemake

        return snakemake(arguments)
    from figureground.cli.display import Display

    log = Path(".snakemake", "log", f"{time.strftime('%Y-%m-%dT%H%M%S')}.figureground.log")
    with reporting(), closing(Display()) as display:
        launch.snakemake(arguments, Path(), log, messages.RUN, display.show)
    return None


def is_verbose(given: list[str]) -> bool:
    """Whether the user asks to see what Snakemake says."""
    asks = r"-[a-zA-Z]*[nph][a-zA-Z]*|--(dry-?run|printshellcmds|verbose|help|lint|debug.*)"
    return any(re.fullmatch(asks, word.partition("=")[0]) for word in given)


def snakemake_arguments(given: list[str]) -> list[str]:
    """Our defaults, then the user's arguments, which win where they repeat one."""
    words: list[str] = []
    for word in given:
        if word.startswith("--profile="):
            words += ["--profile", _profile(word.removeprefix("--profile="))]
        elif words[-1:] == ["--profile"]:
            words.append(_profile(word))
        else:
            words.append(word)
    cores = [] if "--profile" in words else ["--cores", "all"]  # a profile knows its own
    return [*cores, "--snakefile", str(layout.SNAKEFILE), *words]


def _profile(name: str) -> str:
    """Find a profile such as `profiles/slurm` among ours, unless this folder has one so named."""
    ours = layout.ROOT / name
    if Path(name).exists() or Path(name).parent != Path("profiles") or not ours.is_dir():
        return name
    if ours.name != "default":
        extras.require("cluster")
    return str(ours)
