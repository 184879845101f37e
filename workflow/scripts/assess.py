"""Finish a study of the user's images: its model or verdict, and its report."""

from figureground import registry
from figureground.stage import Stage, run
from figureground.training import devices


def assess(stage: Stage) -> None:
    with devices.acquire(stage.device, stage.threads) as device:
        registry.load("journeys", stage.settings["command"]).assess(stage, device)


if __name__ == "__main__":
    run(assess)
