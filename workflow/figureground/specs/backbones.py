"""The pretrained networks that a user can name as a backbone, and their files. Imports no torch.

A backbone is a repository of the model hub at one commit, a folder in the same layout, or
`timm/NAME`. It belongs to a family, which is a module of `model.encoders`.
"""

import ast
import json
import re
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from figureground.errors import FiguregroundError
from figureground.support import extras, files, hub, layout, registry

DEFAULT = "facebook/dinov2-small"
#: The side of the input in pixels, unless a study gives another.
SIDE = 224
CONFIG, PREPROCESSING = "config.json", "preprocessor_config.json"
#: The file of a model's weights, and the index that takes its place if they are sharded.
WEIGHTS, SHARDS = "model.safetensors", "model.safetensors.index.json"
#: A network of timm -> its commit and its SHA-256, so that presets plan without a network.
PINNED_TIMM = {
    "timm/resnet50.tv_in1k": (
        "78f3ecfdb38e06d9b8397f662e7ab8fee96026fa",
        "5d061a3c593d795bfe682d9b152bafbcf550579873492def3515b46db1189888",
    ),
    "timm/resnet18.a1_in1k": (
        "491b427b45c94c7fb0e78b5474cc919aff584bbf",
        "80c49dee3da4822c009c5a7fe591e9223c5a2cfcf95a4067ca4dfb5a7b89c612",
    ),
}


@dataclass(frozen=True)
class Family:
    """What a module of `model.encoders` declares as `FAMILY`, by keyword and in literal values."""

    #: The values of `model_type` in the config.json of its models.
    model_types: tuple[str, ...]
    #: The keys of config.json, at any depth, that shape the network. No other is read or saved,
    #: as some would have transformers fetch and run code.
    config_keys: tuple[str, ...]
    #: A repository -> the commit that is used when a user names none.
    pinned: dict[str, str] = field(default_factory=dict)
    #: The mean and deviation of each colour channel, for a model that publishes none.
    mean: tuple[float, ...] | None = None
    std: tuple[float, ...] | None = None
    #: The prefixes of published weights that images do not need, such as a text tower's.
    unused: tuple[str, ...] = ()


@cache
def families() -> dict[str, Family]:
    """Each family by its name. They are read from their source, as importing one imports torch."""
    return {name: _declared(module) for name, module in registry.members("encoders").items()}


def _declared(module: str) -> Family:
    path = layout.PACKAGE.parent.joinpath(*module.split(".")).with_suffix(".py")
    for statement in ast.parse(path.read_bytes()).body:
        match statement:
            case ast.Assign([ast.Name("FAMILY")], ast.Call(keywords=keywords)):
                with suppress(ValueError, TypeError):
                    return Family(**{str(k.arg): ast.literal_eval(k.value) for k in keywords})
    raise FiguregroundError(
        f"{path} needs `FAMILY = Family(...)`, by keyword and in literal values. See "
        "docs/extending.md, or start the file's name with an underscore if it is a helper."
    )


def pinned() -> dict[str, str]:
    """The repositories that need no commit after their name, and the commit that is used."""
    return {name: commit for each in families().values() for name, commit in each.pinned.items()}


def choices() -> str:
    """The names that a frozen backbone may have, as a phrase for a message."""
    return (
        f"{', '.join(pinned())}, timm/NAME, OWNER/NAME@COMMIT, "
        f"or a folder with {CONFIG} and {WEIGHTS}"
    )


@dataclass(frozen=True)
class Located:
    """A backbone whose name has been understood."""

    #: What fixes its content: a repository and commit, or checksums. The settings of its job.
    identity: dict[str, Any]
    #: None for a repository that no family lists, whose config.json is yet to be downloaded.
    family: str | None
    folder: Path | None = None

    @property
    def reads_text(self) -> bool:
        """Whether it is known to be a whole SigLIP, with its text tower's tokenizer."""
        has_tokenizer = not self.folder or (self.folder / "tokenizer.json").is_file()
        return self.family == "siglip" and has_tokenizer

    @property
    def modules(self) -> tuple[str, ...]:
        """The code that a job may load to run it."""
        names = [self.family] if self.family else families()
        return tuple(registry.source("encoders", name) for name in names)


def _repository(name: str) -> str:
    """The full name of a repository. A pinned model may be named without its owner."""
    return next((each for each in pinned() if each.partition("/")[2] == name), name)


def is_frozen(name: str) -> bool:
    """Whether a backbone is run frozen. The bare name of a network of timm means fine-tuning."""
    return "/" in _repository(name) or Path(name).expanduser().is_dir()


def locate(name: str, key: str = "backbone") -> Located:
    """Check a frozen backbone's name, so that a mistake shows before any job.

    Only a network of timm that is neither pinned nor on this machine takes a download.
    """
    if (folder := Path(name).expanduser()).is_dir():
        family, folder = family_of(folder, key), folder.absolute()
        paths = [folder / CONFIG, *weight_files(folder, key), folder / PREPROCESSING]
        checksums = {path.name: files.remembered_sha256(path) for path in paths if path.is_file()}
        return Located({"files": checksums}, family, folder)
    if is_timm(name) and "@" not in name:
        return Located({"timm": name, "sha256": timm_checksum(name)}, "timm")
    repository, _, commit = name.partition("@")
    repository = _repository(repository)
    commit = commit or pinned().get(repository, "")
    if not re.fullmatch(r"[\w.-]+/[\w.-]+@[0-9a-f]{40}", f"{repository}@{commit}"):
        raise FiguregroundError(
            f"{key}: '{name}' is no folder and no pinned model. Use {choices()}. "
            "COMMIT is the 40 characters of a commit on the model's page."
        )
    family_name = next((n for n, each in families().items() if repository in each.pinned), None)
    return Located({"repository": repository, "commit": commit}, family_name)


def read_json(path: Path) -> dict[str, Any]:
    """Read a JSON file of a published model, such as its config.json."""
    with suppress(ValueError):
        if isinstance(content := json.loads(path.read_bytes()), dict):
            return content
    raise FiguregroundError(f"backbone: {path} describes no model. Download it again.")


def _lacks(folder: Path, name: str, key: str) -> FiguregroundError:
    return FiguregroundError(
        f"{key}: {folder} has no {name}. Fill it by: hf download {DEFAULT} --local-dir FOLDER"
    )


def family_of(folder: Path, key: str = "backbone") -> str:
    """The name of the family that runs the model in a folder."""
    if not (folder / CONFIG).is_file():
        raise _lacks(folder, CONFIG, key)
    config = read_json(folder / CONFIG)
    # As in transformers, a config.json in timm's layout has the type `timm_wrapper`.
    kind = config.get("model_type", "timm_wrapper" if "architecture" in config else None)
    if kind is None:
        raise FiguregroundError(f"{key}: {folder / CONFIG} describes no model. Download it again.")
    for name, family in families().items():
        if kind in family.model_types:
            return name
    raise FiguregroundError(
        f"{key}: it is a '{kind}' model, and the families of encoders are "
        f"{', '.join(families())}. Use {choices()}."
    )


def _shard_names(index: Path) -> list[str]:
    shards = read_json(index).get("weight_map")
    if not isinstance(shards, dict) or not shards:
        raise FiguregroundError(f"backbone: {index} lists no weights. Download it again.")
    return sorted({Path(str(name)).name for name in shards.values()})


def weight_files(folder: Path, key: str = "backbone") -> list[Path]:
    """The one file of a folder's weights, or their shards."""
    is_sharded = (folder / SHARDS).is_file() and not (folder / WEIGHTS).is_file()
    names = _shard_names(folder / SHARDS) if is_sharded else [WEIGHTS]
    for name in names:
        if not (folder / name).is_file():
            raise _lacks(folder, name, key)
    return [folder / name for name in names]


def download(repository: str, commit: str) -> Path:
    """The folder of a model in the hub's cache, with all that its encoder reads."""
    folder = hub.download(repository, CONFIG, commit).parent
    family_of(folder)  # before weights that would be of no use
    try:
        hub.download(repository, WEIGHTS, commit)
    except hub.NoSuchFile:
        for name in _shard_names(_download_index(repository, commit)):
            hub.download(repository, name, commit)
    try:
        hub.download(repository, PREPROCESSING, commit)
    except hub.NoSuchFile:
        pass
    except FiguregroundError:
        if pinned().get(repository) != commit:  # a pinned model has its family's values
            raise
    return folder


def _download_index(repository: str, commit: str) -> Path:
    try:
        return hub.download(repository, SHARDS, commit)
    except hub.NoSuchFile:
        raise FiguregroundError(
            f"{repository} has no weights as safetensors at that commit, and other formats are "
            "not loaded, since they can run code. Choose a commit that has them, or convert the "
            "model with `save_pretrained` and give that folder as the backbone."
        ) from None


def is_timm(name: str) -> bool:
    return name.startswith("timm/") and not name.endswith(".py")


def require_timm(name: str) -> None:
    """Refuse a name that timm does not list. It would take an address, or a folder of pickles."""
    extras.require("pretrained")
    import timm  # takes seconds

    if (bare := name.removeprefix("timm/")) not in timm.list_models() + timm.list_pretrained():
        raise FiguregroundError(f"backbone: timm has no '{bare}'. Try resnet18.a1_in1k.")


def _fetched_timm(name: str) -> Path | None:
    """The copy in the results folder, if the `fetch` target or the user has put one there."""
    folder = layout.fetched("weights")
    path = folder / f"{name.removeprefix('timm/')}.safetensors" if folder else None
    return path if path and path.is_file() else None


def timm_checksum(name: str) -> str:
    if name in PINNED_TIMM and not _fetched_timm(name):
        return PINNED_TIMM[name][1]
    return files.remembered_sha256(timm_weights(name))


def timm_weights(name: str) -> Path:
    """The file of a pretrained network of timm, which is downloaded if need be."""
    return _fetched_timm(name) or _download_timm(name)


@cache
def _download_timm(name: str) -> Path:
    if name in PINNED_TIMM:
        repository, commit = name, PINNED_TIMM[name][0]
    else:
        require_timm(name)
        import timm

        described = timm.get_pretrained_cfg(name.removeprefix("timm/"))
        repository, commit = (described and described.hf_hub_id) or name, None
    try:
        return hub.download(repository, WEIGHTS, commit)
    except hub.Unreachable:
        raise FiguregroundError(
            f"backbone: the weights of {name} cannot be had, as huggingface.co does not answer. "
            "They come from there, the folder named by HF_HOME, or `snakemake fetch`."
        ) from None
