"""A table with its title, note and legend, as plain text or Markdown."""

import textwrap
from dataclasses import dataclass, field, replace
from typing import Self

from tabulate import tabulate


@dataclass(frozen=True)
class Table:
    """Rows of text under the columns of `legend`."""

    title: str
    note: str
    #: What each column means.
    legend: dict[str, str]
    rows: list[list[str]]
    #: The columns in which a higher figure is better, among rows that agree in the column `within`.
    ranked: tuple[str, ...] = ()
    within: str = ""
    #: If its cells hold several figures, a table for each of those, by the ending of its label.
    parts: dict[str, "Table"] = field(default_factory=dict)

    def _body(self, style: str) -> str:
        return tabulate(self.rows, list(self.legend), style, disable_numparse=True)

    def text(self) -> str:
        return f"{self.title}\n{textwrap.fill(self.note, 100)}\n{self._body('simple')}\n"

    def markdown(self) -> str:
        legend = "".join(f"- **{name}**: {text}\n" for name, text in self.legend.items() if text)
        parts = (f"## {self.title}", self.note, self._body("github"), legend.rstrip())
        return "\n\n".join(filter(None, parts)) + "\n"

    def filled(self) -> Self:
        """The table without the columns that are empty throughout."""
        columns = zip(self.legend, *self.rows, strict=True)
        kept = [n for n, (_, *cells) in enumerate(columns) if set(cells) - {"", "-"} or not cells]
        legend = dict(item for n, item in enumerate(self.legend.items()) if n in kept)
        return replace(self, legend=legend, rows=[[row[n] for n in kept] for row in self.rows])
