"""Show what a study of the user's images will train on. Training waits for it."""

from pathlib import Path

from figureground import registry
from figureground.plan.own.outputs import deliver
from figureground.stage import Stage, log, run


def preview(stage: Stage) -> None:
    command, output = stage.settings["command"], Path(stage.places["output"])
    getattr(registry.load("journeys", "previews"), command)(stage)
    deliver(stage.folder, output, command)
    log.info("see %s", output / "preview.html")


if __name__ == "__main__":
    run(preview)
