"""Get the files of one part of a source, verified by their checksums."""

from figureground.data.download import obtain
from figureground.data.sources import catalogue
from figureground.stage import Stage, log, run


def download(stage: Stage) -> None:
    source = catalogue()[stage.settings["source"]]
    for file in source.parts[stage.settings["part"]].files:
        origin = obtain(file, source.urls, stage.folder / file.name, stage.mirror)
        log.info("%s %s", file.name, origin)
        if not file.is_upstream(stage.folder / file.name):
            stage.results["repacked"] = True


if __name__ == "__main__":
    run(download)
