"""The report: one HTML file that loads nothing from elsewhere."""

import base64
from collections.abc import Mapping, Sequence
from pathlib import Path

import jinja2

from figureground import __version__
from figureground.report.summary import Summary
from figureground.report.tables import over_seeds, study_table

#: What the built-in experiments do. The page explains those that it shows.
EXPERIMENTS = {
    "baseline": "Warped glyphs on fresh noise.",
    "random-context": "Noise backgrounds are kept and shuffled among the classes.",
    "refinement-only": "As random-context, and each image is nudged to be harder for the model.",
    "bias-correction": "Each training image becomes the background of the next, of any class.",
    "full": "Bias correction and refinement together: the method of Jin and Rinard.",
    "erm": "Ordinary training, which is free to take the shortcut.",
    "lff": "Learning from Failure: stresses the images that a shortcut-taking network gets wrong.",
    "irmcon-ipw": "Learns the context without labels for it, then stresses the images whose "
    "context does not give their class away: the method of Qi et al.",
}


def headline(summary: Summary, study: str) -> str:
    """The best and worst experiment, at the strongest bias that was run."""
    means = over_seeds(summary).query("study == @study")
    opening = "The"
    if summary["studies"][study]["kind"] == "bias":
        setting = max(means["setting"], key=float)
        means, opening = means[means["setting"] == setting], f"At a bias of {setting}%, the"
    best, *others = means.sort_values("accuracy", ascending=False).to_dict("records")
    if not others:
        return (
            f"{opening} one experiment, {best['experiment']}, gets {best['accuracy']:.1f}% right."
        )
    return (
        f"{opening} most accurate experiment is {best['experiment']}, with {best['accuracy']:.1f}% "
        f"right. The least is {others[-1]['experiment']}, with {others[-1]['accuracy']:.1f}%."
    )


def render(summary: Summary, figures: Sequence[Mapping[str, str]], root: Path) -> str:
    """`figures` holds each picture's study, caption and PNG path under `root`."""
    studies = []
    for name, study in summary["studies"].items():
        shown = {run["experiment"] for run in summary["runs"] if run["study"] == name}
        pictures = [
            {**figure, "data": base64.b64encode((root / figure["png"]).read_bytes()).decode()}
            for figure in figures
            if figure["study"] == name
        ]
        studies.append(
            {
                **study,
                "name": name,
                "headline": headline(summary, name),
                "table": study_table(summary, name),
                "experiments": {key: text for key, text in EXPERIMENTS.items() if key in shown},
                "figures": pictures,
            }
        )
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    page = environment.get_template("page.html")
    return page.render(summary=summary, studies=studies, version=__version__)
