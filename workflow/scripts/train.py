"""Train one run's classifier, saving snapshots on the way."""

from figureground.data.store import Store
from figureground.stage import Stage, run
from figureground.training.jobs import fitted


def train(stage: Stage) -> None:
    with fitted(stage) as method:
        images, labels = (tensor.cpu().numpy() for tensor in method.examples())
        Store(images, labels, method.data.classes).save(stage.folder / "examples")


if __name__ == "__main__":
    run(train)
