"""A table with its title, note and legend, as plain text, Markdown or LaTeX."""

import re
import textwrap
from collections import defaultdict
from dataclasses import dataclass, replace
from typing import Self

from tabulate import tabulate

_LATEX = str.maketrans(
    {char: "\\" + char for char in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "±": r"$\pm$"}
)
_FIGURE = re.compile(r"(\d+\.\d+)( ± [\d.]+)?")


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

    def best(self) -> set[tuple[int, int]]:
        """The row and column of each figure that is the highest of several comparable ones."""
        names = list(self.legend)
        compared: dict[object, dict[tuple[int, int], float]] = defaultdict(dict)
        for number, row in enumerate(self.rows):
            cells = dict(zip(names, row, strict=True))
            for column in set(self.ranked) & set(names):
                if figure := _FIGURE.match(cells[column]):
                    place = number, names.index(column)
                    compared[column, cells.get(self.within)][place] = float(figure[1])
        contested = (each for each in compared.values() if len(each) > 1)
        return {place for each in contested for place in each if each[place] == max(each.values())}

    def latex(self, label: str = "") -> str:
        """A `table` environment, with the best figures in bold. It needs the booktabs package."""
        table = self.filled()
        cells = [[cell.translate(_LATEX) for cell in row] for row in table.rows]
        for row, column in table.best():
            figure = _FIGURE.match(table.rows[row][column])
            best = figure[0].translate(_LATEX) if figure else ""
            cells[row][column] = rf"\textbf{{{best}}}{cells[row][column].removeprefix(best)}"
        head, *rows = (
            " & ".join(row) + r" \\"
            for row in [[n.translate(_LATEX) for n in table.legend], *cells]
        )
        legend = " ".join(f"{name}: {text}" for name, text in table.legend.items() if text)
        columns = "".join("p{0.2\\linewidth}" if name == "Given" else "l" for name in table.legend)
        lines = [r"\begin{table}", r"\centering\scriptsize"]
        lines.append(rf"\caption{{{self.title.translate(_LATEX)}}}")
        if label:
            lines.append(rf"\label{{tab:{label}}}")
        lines += [rf"\begin{{tabular}}{{{columns}}}", r"\toprule", head, r"\midrule", *rows]
        lines += [r"\bottomrule", r"\end{tabular}", r"\par\smallskip\raggedright"]
        return "\n".join([*lines, f"{self.note} {legend}".translate(_LATEX), r"\end{table}", ""])
