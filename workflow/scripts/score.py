"""Score how rare each training image's context looks."""

from figureground.stage import Stage, run
from figureground.training.jobs import fitted, save_array


def score(stage: Stage) -> None:
    with fitted(stage) as method:
        save_array(stage.folder / "scores.npy", method.scores())


if __name__ == "__main__":
    run(score)
