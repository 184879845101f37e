"""Did the method find the context, and only the context? The checks of Qi et al. 2022."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.linear_model import LogisticRegression
from sklearn.manifold import TSNE
from sklearn.metrics import roc_auc_score
from sklearn.preprocessing import scale
from torch import nn

from figureground.data.store import Store
from figureground.data.subsets import spread
from figureground.evaluation.analyses.subject import Weighted
from figureground.model import networks
from figureground.support import files
from figureground.support.intervals import percent

#: The most images that an accuracy or a probe is measured on.
IMAGES = 2000
#: The most points in the picture of the embedding.
POINTS = 600
#: How many of each class's highest-weighted images are shown.
SHOWN = 6


def analyse_diagnostics(subject: Weighted) -> dict[str, Any]:
    train, test = (s.take(spread(len(s), IMAGES)) for s in (subject.train, subject.test))
    found: dict[str, Any] = {
        "reader": [
            {"step": step, "train": _accuracy(reader, train), "test": _accuracy(reader, test)}
            for step, reader in subject.readers.items()
        ],
        **_weights(subject),
    }
    if subject.encoder is not None:
        # A held-out domain is a single context, so there the training domains are shown.
        found |= _embedding(subject, subject.encoder, test if train.domains is None else train)
    return found


def _accuracy(reader: nn.Module, store: Store) -> float | None:
    return percent(networks.apply(reader, store.inputs).argmax(1).cpu().numpy() == store.labels)


def _weights(subject: Weighted) -> dict[str, Any]:
    """Keep the highest-weighted images, and score the weights as a detector of unusual ones."""
    train, ranked = subject.train, np.argsort(-subject.weights, kind="stable")
    tops = [ranked[train.labels[ranked] == label][:SHOWN] for label in range(len(train.classes))]
    train.take(np.concatenate(tops)).save(subject.folder / "stressed")
    is_unusual = np.zeros(0, bool) if train.aligned is None else ~train.aligned
    if not 0 < is_unusual.sum() < len(train):
        return {}
    return {
        "precision": percent(is_unusual[ranked[: is_unusual.sum()]]),
        "auroc": round(float(roc_auc_score(is_unusual, subject.weights)), 4),
    }


def _embedding(subject: Weighted, encoder: nn.Module, store: Store) -> dict[str, Any]:
    codes = scale(networks.apply(encoder, store.inputs).cpu().double().numpy())
    targets: dict[str, Any] = {"class": np.array(store.classes)[store.labels]}
    contexts = store.domains if store.contexts is None else store.contexts
    if contexts is not None and len(np.unique(contexts)) > 1:
        targets["context"] = contexts
    rows = spread(len(store), POINTS)
    places = TSNE(perplexity=min(30, len(rows) / 4), random_state=0).fit_transform(codes[rows])
    points = {"x": places[:, 0], "y": places[:, 1]} | {k: v[rows] for k, v in targets.items()}
    columns = {key: values.tolist() for key, values in points.items()}
    files.write_document(subject.folder / "embedding.json", "embedding", {"points": columns})
    return {f"{name}_probe": _probe(codes, target) for name, target in targets.items()}


def _probe(codes: NDArray[np.float64], target: NDArray[Any]) -> float | None:
    """The accuracy of a linear classifier, fitted on half of the images and scored on the rest."""
    fits = np.random.default_rng(0).random(len(codes)) < 0.5
    probe = LogisticRegression(max_iter=1000).fit(codes[fits], target[fits])
    return percent(probe.predict(codes[~fits]) == target[~fits])
