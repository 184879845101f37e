"""The model card: a short Markdown page that travels with a model.

It is made from model.json and report.json alone, and names no path of the user's machine.
"""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from figureground import __version__
from figureground.report.page import percent

APACHE = "[Apache-2.0](https://www.apache.org/licenses/LICENSE-2.0)"
#: The licence that each repository's own model card states.
LICENCES = {
    "facebook/dinov2-small": APACHE,
    "facebook/dinov2-base": APACHE,
    "google/siglip2-base-patch16-224": APACHE,
    "google/owlvit-base-patch32": APACHE,
    "timm/resnet18.a1_in1k": f"{APACHE}; they were trained on ImageNet-1k, which has its own terms",
}
#: The network of `learn --scenes`, whose training images have sample photographs behind them.
DETECTOR = "sign-detector"
#: What report.json has as `scored_on` when there were no real photos to score.
SYNTHETIC = "synthetic images"
BACKGROUNDS = (
    "Its training images had parts of sample photographs as backgrounds. From scikit-learn come "
    "china.jpg by [danielbuechele](https://www.flickr.com/photos/danielbuechele/) and flower.jpg "
    "from [vultilion](https://www.flickr.com/photos/vultilion/), both under "
    "[CC BY 2.0](https://creativecommons.org/licenses/by/2.0/), cropped and painted over. The "
    "others are from [scikit-image](https://scikit-image.org/docs/stable/api/skimage.data.html), "
    "which gives their sources."
)


def card(description: Mapping[str, Any], report: Mapping[str, Any]) -> str:
    """The card of a model, from the content of its model.json and of its report.json."""
    sections = {
        "Classes": [_bullets([_name(each) for each in description["classes"]])],
        "Evidence": _evidence(report),
        "Limits": [_bullets(_limits(description, report))],
        "Licence and credits": _licence(description),
    }
    parts = ["# Model card", _introduction(description, report)]
    for title, paragraphs in sections.items():
        parts += [f"## {title}", *paragraphs]
    return "\n\n".join(parts) + "\n"


def _detects(description: Mapping[str, Any]) -> bool:
    return description["network"] == DETECTOR or bool(description.get("proposer"))


def _introduction(description: Mapping[str, Any], report: Mapping[str, Any]) -> str:
    kind = "A detector" if _detects(description) else "An image classifier"
    how = "from one or a few pictures of each"
    if method := report.get("method"):
        how = f"on labelled images by the method {_name(method)}"
    text = (
        f"{kind} of {len(description['classes']):,} classes, trained {how} with figureground "
        f"{__version__}. It needs only model.json and model.safetensors."
    )
    if threshold := description.get("threshold"):
        text += f" It answers 'none of these' below a confidence of {threshold:g}."
    return text


def _evidence(report: Mapping[str, Any]) -> list[str]:
    paragraphs = [_prose(report[key]) for key in ("finding", "explanation") if report.get(key)]
    if scores := report.get("scores"):
        rows = {
            "Scored on": f"{scores['images']:,} {report.get('scored_on') or 'test images'}",
            "Accuracy (95% interval)": percent(scores["accuracy"], *scores["interval"]),
            "Balanced accuracy": percent(scores["balanced_accuracy"]),
            "Mean gap between confidence and accuracy": percent(scores["calibration_error"]),
        }
        if worst := scores["worst_classes"][:3]:
            recalls = (f"{_name(name)}: {percent(scores['recall'][name])}" for name in worst)
            rows["Lowest recall"] = ", ".join(recalls)
        lines = (f"| {name} | {value} |" for name, value in rows.items())
        paragraphs.append("\n".join(["| Measure | Value |", "| --- | --- |", *lines]))
    return [*paragraphs, "report.html has the full evidence."]


def _limits(description: Mapping[str, Any], report: Mapping[str, Any]) -> list[str]:
    limits = []
    has_real_crops = report.get("scores") and report.get("scored_on") != SYNTHETIC
    if not (has_real_crops or report.get("detection")):
        limits.append("It has not been scored on real photos, so its accuracy on those is unknown.")
    else:
        limits.append("Its figures hold for images like those scored. Others may do far worse.")
    if report.get("verdict") in ("yes", "inconclusive") and not report.get("rare_contexts"):
        limits.append(
            "Its training images may have a shortcut, and its accuracy where that fails is unknown."
        )
    if description["network"] == DETECTOR:
        limits.append("It finds flat artwork, and only where that looks as it was drawn.")
    elif _detects(description):
        limits.append("It misses small objects, and reads only a few boxes in each photo.")
    else:
        limits.append("It names the one object that an image mostly shows, and does not search.")
    if description.get("threshold") or _detects(description):
        limits.append("An unknown thing that resembles one of its classes is often accepted.")
    else:
        limits.append("It has no threshold, so it gives one of its classes to anything.")
    if count := len(report.get("warnings", ())):
        limits.append(f"Its training gave {count} warning(s), which report.html lists.")
    return limits


def _licence(description: Mapping[str, Any]) -> list[str]:
    network, backbone = description["network"].removeprefix("frozen/"), description.get("backbone")
    if backbone:
        paragraphs = [_pretrained(backbone.get("source"))]
    elif network.startswith("timm/"):
        paragraphs = [_pretrained(network)]
    elif network.endswith(".py"):
        paragraphs = [
            "Its network is your own, so figureground does not know what weights it holds."
        ]
    else:
        paragraphs = ["It holds no pretrained weights."]
    if proposer := description.get("proposer"):
        paragraphs.append(_pretrained(proposer["source"]))
    if network == DETECTOR:
        paragraphs.append(BACKGROUNDS)
    return [*paragraphs, "The terms of the images that you trained it on may apply too."]


def _pretrained(source: str | None) -> str:
    """`source` is a repository of the model hub, perhaps with `@COMMIT`, or None for a folder."""
    if source is None:
        return (
            "It holds pretrained weights from a local folder. figureground does not know their "
            "licence: look it up before you share the model."
        )
    if licence := LICENCES.get(source.partition("@")[0]):
        return f"It holds pretrained weights of {_name(source)}, whose licence is {licence}."
    return (
        f"It holds pretrained weights of {_name(source)}. figureground does not know their "
        "licence: look it up on the model hub before you share the model."
    )


def _bullets(lines: Sequence[str]) -> str:
    return "\n".join(f"- {line}" for line in lines)


def _prose(text: str) -> str:
    """Escape a report's sentence, which may quote a user's names. Its `commands` stay code."""
    return re.sub(r"[\\*_\[\]<>&|#]", r"\\\g<0>", " ".join(text.split()))


def _name(text: str) -> str:
    return _prose(text).replace("`", r"\`")
