"""A table with its title, note and legend, as plain text, Markdown or LaTeX."""

import textwrap
from dataclasses import dataclass

from tabulate import tabulate

_LATEX = str.maketrans(
    {char: "\\" + char for char in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "±": r"$\pm$"}
)


@dataclass(frozen=True)
class Table:
    title: str
    note: str
    #: What each column means.
    legend: dict[str, str]
    rows: list[list[str]]

    def _body(self, style: str) -> str:
        return tabulate(self.rows, list(self.legend), style, disable_numparse=True)

    def text(self) -> str:
        return f"{self.title}\n{textwrap.fill(self.note, 100)}\n\n{self._body('simple')}\n"

    def markdown(self) -> str:
        legend = "".join(f"- **{name}**: {text}\n" for name, text in self.legend.items() if text)
        parts = (f"## {self.title}", self.note, self._body("github"), legend.rstrip())
        return "\n\n".join(filter(None, parts)) + "\n"

    def latex(self) -> str:
        """A float that needs the booktabs package."""
        head, *rows = (
            " & ".join(cell.translate(_LATEX) for cell in row) + r" \\"
            for row in [list(self.legend), *self.rows]
        )
        legend = " ".join(f"{name}: {text}" for name, text in self.legend.items() if text)
        caption = f"{self.title}. {self.note} {legend}".translate(_LATEX)
        columns = "".join("p{0.2\\linewidth}" if name == "Given" else "l" for name in self.legend)
        lines = [r"\begin{table}", r"\centering\scriptsize", rf"\caption{{{caption}}}"]
        lines += [rf"\begin{{tabular}}{{{columns}}}", r"\toprule", head, r"\midrule", *rows]
        return "\n".join([*lines, r"\bottomrule", r"\end{tabular}", r"\end{table}", ""])
