"""Plant a context in real images: tied to the class for training, balanced for scoring."""

import numpy as np

from figureground.bias.split import plant
from figureground.data.slices import slice_classes
from figureground.data.store import Store
from figureground.stage import Stage, run


def split(stage: Stage) -> None:
    source = slice_classes(Store.open(stage.inputs["data"]), stage.settings["span"])
    store = plant(source, **stage.settings["bias"])
    stage.results |= store.save(stage.folder)
    stage.results["conflicting"] = int(np.count_nonzero(store.contexts != store.labels))


if __name__ == "__main__":
    run(split)
