"""What an analysis is given. Each is a module here with `analyse(subject) -> results`."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from figureground.data.store import Store
from figureground.model import Classifier


@dataclass(frozen=True)
class Subject:
    #: A run's selected models: one, or one an episode.
    models: Sequence[Classifier]
    templates: Store
    test: Store
    #: Where to keep pictures.
    folder: Path
