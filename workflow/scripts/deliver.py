"""Copy a study's files from the cache into its output folder."""

import shutil
from pathlib import Path

from figureground.plan.own.outputs import deliver
from figureground.stage import Stage, run


def copy(stage: Stage) -> None:
    for folder in stage.inputs.values():
        deliver(folder, Path(stage.places["output"]), stage.settings["command"])
    for earlier in set(stage.folder.parent.glob("*")) - {stage.folder}:
        shutil.rmtree(earlier)


if __name__ == "__main__":
    run(copy)
