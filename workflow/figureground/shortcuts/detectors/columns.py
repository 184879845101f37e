"""Probes each column of the user's metadata."""

from collections.abc import Mapping, Sequence

from figureground.shortcuts.cues import Images
from figureground.shortcuts.detectors._values import Values

PREFIX = "column:"


class Columns(Values):
    def values(self, images: Images) -> Mapping[str, Sequence[str]]:
        columns = dict.fromkeys(key for entry in images.entries for key in entry.metadata)
        return {
            PREFIX + column: [entry.metadata.get(column, "") for entry in images.entries]
            for column in columns
        }

    def words(self, name: str) -> tuple[str, str]:
        column = name.removeprefix(PREFIX)
        return f"the column '{column}'", f"the {column}"
