"""Sets aside the runs whose fonts are not installed, and says how to install what is missing."""

from collections.abc import Sequence

from figureground import extras
from figureground.data.sources import File, catalogue
from figureground.errors import FiguregroundError
from figureground.plan.graph import Run
from figureground.plan.presets import TemplateStudy
from figureground.plan.runs import Runs


def runnable(runs: Runs) -> tuple[list[Run], str]:
    """The requested runs that can be done here, and a notice about the others, if any.

    Losing a study or an experiment that the user named is an error instead.
    """
    missing = {run: _missing(runs, run) for run in runs.requested()}
    kept = [run for run, fonts in missing.items() if not fonts]
    if len(kept) == len(missing):
        return kept, ""
    notice = _notice({run: fonts for run, fonts in missing.items() if fonts})
    named = {*(runs.config.studies or ()), *(runs.config.experiments or ())}
    if not kept or named - {name for run in kept for name in (run.study, run.experiment)}:
        raise FiguregroundError(notice)
    return kept, f"Skipped, until you run again: {notice}"


def without_saliency(runs: Runs, wanted: Sequence[Run]) -> str:
    """A notice, if runs go without their saliency sheets."""
    studies = (runs.experiment(run).study for run in wanted)
    is_asked = any("saliency" in getattr(study, "analyses", ()) for study in studies)
    if not is_asked or extras.installed("saliency"):
        return ""
    return f"The saliency sheets need the grad-cam package. {extras.advice('saliency')}"


def _missing(runs: Runs, run: Run) -> Sequence[File]:
    study = runs.experiment(run).study
    return catalogue()[study.templates].missing_fonts() if isinstance(study, TemplateStudy) else []


def _notice(missing: dict[Run, Sequence[File]]) -> str:
    fonts = [font for fonts in missing.values() for font in fonts]
    studies = ", ".join(dict.fromkeys(run.study for run in missing))
    return (
        f"{len(missing)} run(s) of {studies} need fonts that are not installed. "
        "On Debian or Ubuntu:\n"
        f"  sudo apt-get install {' '.join(sorted({str(font.debian) for font in fonts}))}\n"
        "Elsewhere, install these files, or put them in a folder named by FIGUREGROUND_FONTS:\n"
        f"  {' '.join(dict.fromkeys(font.name for font in fonts))}"
    )
