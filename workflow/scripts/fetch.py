"""Copy pretrained weights and fonts into the results folder, for nodes that have neither."""

from figureground import files
from figureground.data import fonts
from figureground.stage import Stage, log, run


def fetch(stage: Stage) -> None:
    downloads = stage.root / "downloads"
    for name in stage.settings["fonts"]:
        files.write_bytes(downloads / "fonts" / name, fonts.installed()[name].read_bytes())
    for name in stage.settings["weights"]:
        from figureground.model import save_weights
        from figureground.networks._timm import create  # torch is slow to import

        network = create(name, pretrained=True)
        save_weights(downloads / "weights" / f"{name}.safetensors", network)
    log.info("all that the jobs need is in %s", downloads)


if __name__ == "__main__":
    run(fetch)
