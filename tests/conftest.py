import os
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import settings

from figureground.bias.split import plant
from figureground.data.readers import digit_rows, font
from figureground.data.slices import slice_classes
from figureground.data.sources import catalogue
from figureground.methods._base import TrainingData, build
from figureground.plan.method_settings import settings_class
from figureground.streams import Streams
from figureground.synthesis.templates import prepare_glyphs

settings.register_profile("quick", derandomize=True, max_examples=30, deadline=None, database=None)
settings.load_profile("quick")
torch.set_num_threads(1)

MIRROR = os.environ.pop("FIGUREGROUND_MIRROR", None)  # only the tests that ask for it get it


@pytest.fixture(scope="session")
def mirror():
    if not MIRROR:
        pytest.skip("needs the real data sets: set FIGUREGROUND_MIRROR to a folder that has them")
    return Path(MIRROR).absolute()


@pytest.fixture(scope="session")
def fonts():
    if any(source.missing_fonts() for source in catalogue().values()):
        pytest.skip("needs the fonts of the laptop preset; see docs/configuration.md")


@pytest.fixture(scope="session")
def printed():
    """The demo's ten glyphs, large and light on dark."""
    file = catalogue()["font-digits"].parts["templates"].files[0].installed()
    return prepare_glyphs(font.read([file], "0123456789", 112, 96))


@pytest.fixture(scope="session")
def digits():
    """The 5,000 real digits of the demo."""
    return digit_rows.read([catalogue()["mnist-5k"].parts["train"].files[0].installed()])


@pytest.fixture(scope="session")
def biased(digits):
    """1,000 digits, 90% of them in their class's colour."""
    return plant(slice_classes(digits, (0, 0.2)), "colour", 4, 90, seed=0)


@pytest.fixture(scope="session")
def make_method(digits, biased):
    """Builds any method at a tiny size, with stand-ins for the stages before it."""
    glyphs = digits.take(np.array([np.argmax(digits.labels == k) for k in range(10)]))
    tiny = {"epochs": 2, "batch_size": 128, "steps": 14, "updates": 14, "rounds": 2, "pgd_steps": 2}

    def make(name, seed=0, device="cpu", biased=biased, **options):
        fields = settings_class(name).model_fields
        options = {key: value for key, value in tiny.items() if key in fields} | options
        store, stages = glyphs, {}
        if settings_class(name).study == "template":
            if settings_class(name)().network == "digit-net":
                options.setdefault("network", "small-digit-net")
        else:
            store = biased
            rare = biased.contexts != biased.labels
            stages = {
                "scores": rare.astype("f4"),
                "embeddings": np.eye(10, dtype="f4")[biased.contexts],
            }
        arrays = {"images": store.images, "labels": store.labels, **stages}
        tensors = {key: torch.tensor(value, device=device) for key, value in arrays.items()}
        data = TrainingData(classes=store.classes, **tensors)
        return build(name, options, data, Streams(seed, torch.device(device)))

    return make
