"""Prepare drawings as templates. Training images are drawn later, as they need the live model."""

from figureground.data.store import Store
from figureground.stage import Stage, run
from figureground.synthesis.templates import prepare_glyphs, prepare_signs


def render(stage: Stage) -> None:
    prepare = prepare_signs if "mask" in stage.settings else prepare_glyphs
    templates = prepare(Store.open(stage.inputs["data"]), **stage.settings)
    stage.results |= templates.save(stage.folder)


if __name__ == "__main__":
    run(render)
