"""Get the files of one part of a source, verified by their checksums."""

from typing import TypedDict

from figureground.data.benchmarks.download import obtain
from figureground.data.benchmarks.sources import Source, shipped
from figureground.specs.stage import Stage
from figureground.support.jobs import JobContext, log


class Settings(TypedDict):
    source: str
    part: str
    #: Name -> checksum.
    files: dict[str, str]


STAGE = Stage("downloads/{source}/{part}-{key}", Settings, local=True, downloads=True)


def run(job: JobContext[Settings]) -> None:
    declared = job.places.get("source")
    source = Source.model_validate_json(declared) if declared else shipped()[job.settings["source"]]
    for file in source.parts[job.settings["part"]].files:
        urls = (file.url,) if file.url else source.urls
        origin = obtain(file, urls, job.folder / file.name, job.mirror)
        log.info("%s %s", file.name, origin)
    job.results["repacked"] = source.repacked
