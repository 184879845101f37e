"""The studies of a user's labelled images: a comparison of methods, `debias` and `audit`."""

import math
import shlex
from pathlib import Path
from typing import Any

from figureground.data.benchmarks.sources import Source
from figureground.data.layouts.predictions import read_predictions
from figureground.data.model_folders import ModelFolder
from figureground.data.onnx_models import OnnxModel, checksum
from figureground.engine.declarations import settings_class
from figureground.engine.job import Job
from figureground.errors import FiguregroundError
from figureground.specs.config import merge
from figureground.specs.settings import CONTROL, DEFAULT_METHODS, FEWER_CLASSES
from figureground.specs.studies import ImagesStudy
from figureground.specs.validation import validate
from figureground.studies import cues, pages
from figureground.studies.checks import check_method
from figureground.studies.data import Data, Run
from figureground.studies.folders import PhotoFolder, Workspace
from figureground.studies.needs import CHOOSING, backbone_job, needs_of
from figureground.studies.options import Audit, Compared, Debias, experiment_name
from figureground.studies.recipes import SNAPSHOTS, head_settings
from figureground.support import files
from figureground.support.messages import shell_path

#: For training on pixels: the steps of each effort, and how many seeds `debias` trains.
STEPS = {"quick": 500, "standard": 1500, "long": 6000}
REPEATS = {"quick": 1, "standard": 3, "long": 5}
MOST_EPOCHS = 200
#: The options that `audit` shares with the command that it suggests.
CARRIED = ("metadata", "effort", "size", "crop", "zoom", "backbone", "label", "context", "seed")


def pixel_settings(
    options: Debias | Compared, method: str, images: int, side: int
) -> dict[str, Any]:
    """A network and a schedule for that many images, alike for every method."""
    steps, batch_size = STEPS[options.effort], 128 if side <= 32 else 64
    values: dict[str, Any] = {"network": "small-cnn", "optimiser": {"lr": 3e-3, "cosine": True}}
    if options.timm:
        steps, batch_size = steps // 5, 32
        values = {"network": f"timm/{options.timm}", "optimiser": {"lr": 5e-4, "cosine": True}}

    def epochs(steps: int) -> int:
        return min(max(round(steps / math.ceil(images / batch_size)), 1), MOST_EPOCHS)

    values |= {"batch_size": batch_size, "crop_area": 0.7, "flip": options.flip}
    kind, brief = settings_class(method), STEPS[options.effort] // 3
    own: dict[str, dict[str, Any]] = {
        "score": {"network": "small-cnn", "epochs": epochs(brief), "batch_size": batch_size},
        "context": {"network": "small-cnn", "steps": brief // 3, "rare": 20},
    }
    earlier = {s: values | {"epochs": 1} if s in kind.alike else own[s] for s in kind.earlier()}
    return merge(values | earlier | {"epochs": epochs(steps)}, kind.on_pixels)


def _study(folder: PhotoFolder, options: Debias | Compared) -> dict[str, Any]:
    """The keys that every study of the folder has."""
    name = folder.workspace.name
    return {
        "kind": "images",
        "title": name,
        "data": f"own/{name}",
        "has_contexts": all(entry.context for entry in folder.workspace.parts["train"]),
        "flip": options.flip,
    }


class Comparison:
    """An entry of `own` without a command. It joins the preset, and so its tables and report."""

    def __init__(self, name: str, values: dict[str, Any], root: Path) -> None:
        self.where = f"own.{name}"
        self.options = options = validate(Compared, values, self.where)
        for method in options.methods or ():
            check_method(method, "bias", f"{self.where}.methods")
        self.folder = PhotoFolder(Workspace(name, options, root, f"{self.where}."), options, 2)
        self.folder.split()
        self.parts = self.folder.labelled = self.folder.workspace.parts
        self.folder.refusal = None if options.skip_broken else f"{self.where}.skip_broken"

    @property
    def source(self) -> Source:
        """The folder's entry in the catalogue of data sets, which captions quote."""
        sizes = ", ".join(f"{len(entries):,} {part}" for part, entries in self.parts.items())
        title = f"the images of {self.options.images.absolute().name} ({sizes})"
        return Source(title=title, credit=self.options.credit, reader="", parts={})

    def values(self) -> dict[str, Any]:
        """The study as a preset would give it. `overrides` go on top."""
        options, encoder = self.options, self.folder.route.transformer
        methods = options.methods or (CONTROL, DEFAULT_METHODS[bool(encoder)])
        on_pixels = [m for m in methods if "pixels" in needs_of(m) or not encoder]
        count, side = len(self.parts["train"]), self.folder.side(None)
        shared = pixel_settings(options, CONTROL, count, side)
        experiments = {}
        for method in methods:
            own = pixel_settings(options, method, count, side)
            own = {key: value for key, value in own.items() if shared.get(key) != value}
            if method not in on_pixels or "tokens" in needs_of(method):
                own = {"backbone": encoder} if on_pixels else {}
            if (name := experiment_name(method)) in experiments:
                raise FiguregroundError(f"{self.where}.methods: two are named {name}. Keep one.")
            experiments[name] = {"method": method, **own}
        is_split = any(entry.split == "test" for entry in self.folder.entries)
        return _study(self.folder, options) | {
            "title": options.title or self.folder.workspace.name,
            "about": options.about,
            "note": "" if is_split else "The test images are a random part, as biased as the rest.",
            "seeds": options.seeds,
            "snapshots": SNAPSHOTS,
            "experiments": experiments,
            **({"training": shared} if on_pixels else {"backbone": encoder}),
        }


def debias(workspace: Workspace, options: Debias) -> list[Job]:
    """Plan `debias`, one method against ordinary training, and return its preview and page jobs."""
    if options.method and options.ignore:
        raise FiguregroundError(
            f"{workspace.where}ignore: {options.method} cannot be told what to ignore. Leave the "
            "method out."
        )
    if options.method:
        check_method(options.method, "bias", f"{workspace.where}method")
    folder = PhotoFolder(workspace, options, shards=2)
    encoder = folder.route.transformer
    method = options.method or DEFAULT_METHODS[bool(encoder)]
    folder.split()
    folder.labelled = _labelled_parts(workspace, method)
    study = validate(ImagesStudy, _debias_study(folder, options, method))

    stores, route = folder.stores(encoder), {"route": vars(folder.route)}
    # A preview alone downloads no weights, unless the user has named them.
    is_fetched = encoder and (options.backbone or not options.preview)
    weights = (backbone_job(encoder),) if encoder and is_fetched else ()
    shown = {"skip_broken": options.skip_broken} | route
    preview = pages.preview(workspace, shown, stores, after=weights)
    folder.after = (preview,)
    runs = pages.evaluations(workspace, study, cues.source(folder, options.namer))

    name = experiment_name(method)
    run = pages.run_of(workspace, name, options.seed)
    data = folder.encoded(Data(stores["train"], {"test": stores["test"]}), encoder)
    inputs = stores | _read(run, data) | {"preview": preview}
    inputs |= {f"evaluation {each} {seed}": job for (each, seed), job in runs.items()}
    trained = runs[name, options.seed].inputs["train"]
    inputs |= {key: trained.inputs[key] for key in CHOOSING if key in trained.inputs}
    if removal := trained.inputs.get("removal"):
        inputs |= {"removal": removal, "cues": removal.inputs["cues"]}
        inputs |= cues.naming_removed(folder, removal, options.namer)
    settings = {"methods": list(dict.fromkeys([name, CONTROL])), "seeds": list(study.seeds or ())}
    return [preview, pages.page(workspace, settings | route, inputs)]


def _debias_study(folder: PhotoFolder, options: Debias, method: str) -> dict[str, Any]:
    encoder, training = folder.route.transformer, folder.workspace.parts["train"]

    def experiment(trained: str, images: int) -> dict[str, Any]:
        """An experiment's keys. The user's network and schedule apply to the control too."""
        shared = head_settings(trained)
        if not encoder:
            shared = pixel_settings(options, trained, images, folder.side(None))
        chosen = {k: v for k, v in options.settings.items() if trained == method or k in shared}
        if "epochs" in chosen:  # the user's count then holds, however few steps it gives
            chosen = {"fewest_steps": 0} | chosen
        return pages.checked(folder.workspace, trained, merge(shared, chosen))

    # Images that we held out are trained on in the end. The user's own splits stay as they are.
    is_split = any(entry.split in ("validation", "test") for entry in folder.entries)
    refit = bool(encoder) and not settings_class(method).labels and not is_split
    deliverable = {"standalone": True, "refit": refit}
    shipped = experiment(method, len(training)) | deliverable
    # Settings that only the method has show that the user wants that method.
    is_tuned = bool(options.settings.keys() - head_settings(CONTROL).keys())
    if encoder and not options.method and (options.ignore or not is_tuned):
        shipped |= {"remove_cues": True, "ignore": options.ignore}
    experiments = {experiment_name(method): shipped}
    if method != CONTROL:
        shipped["control"] = CONTROL
        experiments[CONTROL] = experiment(CONTROL, len(training))
        if (
            not options.method and not is_tuned
        ):  # it is delivered instead, should the default prove worse
            experiments[CONTROL] |= deliverable
    if options.reject:
        known = _fewer_classes(folder)
        scope: dict[str, Any] = {
            key: shipped[key] for key in ("remove_cues", "ignore") if key in shipped
        }
        scope |= {"classes": known, "seeds": [options.seed]}
        count = sum(entry.label in known for entry in training)
        experiments[FEWER_CLASSES] = experiment(method, count) | scope

    repeats = options.repeats or (1 if encoder else REPEATS[options.effort])
    return _study(folder, options) | {
        "backbone": encoder,
        "experiments": experiments,
        "seeds": [options.seed + number for number in range(repeats)],
        "snapshots": 1 if encoder else SNAPSHOTS,
        "selection": "rare-validation",
        "calibrate": True,
        "reject": options.reject,
        "may_diverge": False,
    }


def _fewer_classes(folder: PhotoFolder) -> list[str]:
    """The classes without every fifth. Those left out stand in for things of no class."""
    if len(folder.classes) < 3:
        raise FiguregroundError(
            f"{folder.workspace.where}reject: it is measured on a held-out class, which takes "
            "three classes or more. Leave it out, and give a threshold when you predict."
        )
    return [name for name in folder.classes if name not in folder.classes[2::5]]


def _labelled_parts(workspace: Workspace, method: str) -> tuple[str, ...]:
    """The parts whose context labels the method reads. Every image in them must have one."""
    kind = settings_class(method)
    if not kind.labels:
        return ()
    parts = ("train", "validation") if kind.balanced_set else ("train",)
    for entry in (entry for part in parts for entry in workspace.parts[part]):
        if not entry.context:
            raise FiguregroundError(
                f"{workspace.where}method: {method} needs each image's context, and "
                f"{entry.name} has none. Give them as a column `context` of the metadata, or "
                "choose a method that needs only class labels."
            )
    return parts


def _read(run: Run, data: Data) -> dict[str, Job]:
    """The inputs from which a page tells each image's context: the probe, and any features."""
    stores = {"train": data.train, **data.scoring} if data.encoder else {}
    features = {f"features {part}": job for part, job in stores.items()}
    return features | {"probe": data.probe(run, {"data": data.train})}


def audit(workspace: Workspace, options: Audit) -> list[Job]:
    """Plan `audit`, which lists the cues and trains nothing, and return its page job."""
    folder = PhotoFolder(workspace, options, shards=1)
    parts = {"train": folder.training}
    if len(folder.training) < len(folder.entries):
        parts["others"] = [e for e in folder.entries if e.split not in ("", "train")]
    workspace.enlist(parts)
    settings = {"route": vars(folder.route), "next": _next_command(folder)}
    settings |= _own_model(folder, options)

    found = cues.search(folder, folder.route.transformer)
    inputs = found.inputs | {"cues": found} | cues.naming(folder, found, options.namer)
    return [pages.page(workspace, settings, inputs)]


def _own_model(folder: PhotoFolder, options: Audit) -> dict[str, str]:
    """The checksum of the user's model or answers. They are opened now, to show a mistake early."""
    if options.model and options.predictions:
        raise FiguregroundError(f"{folder.workspace.where}model: give it or predictions, not both.")
    if options.predictions:
        read_predictions(folder.entries, options.predictions)
        folder.workspace.places["predictions"] = str(options.predictions.absolute())
        return {"predictions": files.sha256(options.predictions)}
    if not options.model:
        return {}
    folder.workspace.places["model"] = str(options.model.absolute())
    if options.model.is_dir():
        return {"model": ModelFolder.open(options.model, folder.classes).checksum()}
    OnnxModel(options.model, folder.classes)
    return {"model": checksum(options.model)}


def _next_command(folder: PhotoFolder) -> str:
    """The `debias` that follows, to be typed in the folder where the user typed this command."""
    options, output = folder.options, folder.workspace.output.absolute()
    model = output.with_name(f"{output.name}-model")
    words = ["figureground", "debias", shell_path(options.images), "-o", shell_path(model)]
    for key, value in options.model_dump(include=set(CARRIED), exclude_defaults=True).items():
        is_path = isinstance(value, Path) or (key == "backbone" and Path(value).is_absolute())
        words += [f"--{key}", shell_path(Path(value)) if is_path else shlex.quote(str(value))]
    if folder.route.transformer:
        words += ["--reuse", shell_path(output)]
    return " ".join(words)
