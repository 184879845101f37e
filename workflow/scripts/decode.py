"""Read downloaded files into an image store."""

from figureground import registry
from figureground.data.slices import slice_classes
from figureground.stage import Stage, run


def decode(stage: Stage) -> None:
    settings = stage.settings
    paths = [stage.inputs["download"] / name for name in settings["files"]]
    store = registry.load("data.readers", settings["reader"]).read(paths, **settings["options"])
    stage.results |= slice_classes(store, settings["span"]).save(stage.folder)


if __name__ == "__main__":
    run(decode)
