"""Tables as LaTeX for a paper. They need the package booktabs, and no other."""

import re
from collections import defaultdict
from string import ascii_lowercase

from figureground.report.budgets import SAME
from figureground.report.table import Table

#: How the papers write their methods' names. Other experiments keep the name that they have.
NAMES = {
    "context-swap": "Context swap",
    "coral": "CORAL",
    "dann": "DANN",
    "dfr": "DFR",
    "end": "EnD",
    "erm": "ERM",
    "feat-aug": "DFA",
    "figure-ground": "Figure-ground",
    "fish": "Fish",
    "group-reweighting": "Group reweighting",
    "groupdro": "GroupDRO",
    "irm": "IRM",
    "irmcon-ipw": "IRMCon-IPW",
    "jtt": "JTT",
    "lff": "LfF",
    "lisa": "LISA",
    "logit-adjustment": "Logit adjustment",
    "logit-correction": "Logit correction",
    "mixup": "Mixup",
    "mldg": "MLDG",
    "real2sim": "Real2Sim",
    "rebias": "ReBias",
    "rsc": "RSC",
    "sd": "SD",
    "trm": "TRM",
    "v-rex": "V-REx",
    "xrm": "XRM",
}
VARIANTS = {"dinov2": "DINOv2", "noaug": "no augmentation"}
#: Columns of words, which become notes under the table, and the cell in each that needs none.
NOTED = {"Budget": SAME, "Given": "nothing"}
#: A cell of words with more characters than this is wrapped.
LONG = 20
BOLD = "A figure is bold if it leads every other by more than the spread of either."

_ESCAPES = str.maketrans(
    {char: "\\" + char for char in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "±": r"$\pm$"}
    | {"[": "{[}", "*": "{*}", "\n": " "}  # the end of a row would read the first two as its own
)
_FIGURE = re.compile(r"(\d+\.\d+)(?: ± ([\d.]+))?")


def latex(table: Table, label: str = "") -> str:
    """A `table` environment, or one for each of the table's `parts` if it has any."""
    if not table.parts:
        return _environment(table.filled(), label)
    return "\n".join(
        _environment(part.filled(), "-".join(filter(None, [label, ending])))
        for ending, part in table.parts.items()
    )


def proper_name(experiment: str) -> str:
    """`LfF` for lff, and `LfF (no floor)` for its variant lff-no-floor."""
    for method, name in NAMES.items():
        if experiment == method:
            return name
        if experiment.startswith(f"{method}-"):
            variant = experiment.removeprefix(f"{method}-")
            return f"{name} ({VARIANTS.get(variant, variant.replace('-', ' '))})"
    return experiment


def best(table: Table) -> set[tuple[int, int]]:
    """The row and column of each figure that clearly leads its comparable ones; see `BOLD`."""
    names = list(table.legend)
    compared = defaultdict(list)
    for number, row in enumerate(table.rows):
        cells = dict(zip(names, row, strict=True))
        for column in set(table.ranked) & set(names):
            if figure := _FIGURE.match(cells[column]):
                entry = float(figure[1]), float(figure[2] or 0), (number, names.index(column))
                compared[column, cells.get(table.within)].append(entry)
    leaders = set()
    for entries in compared.values():
        (top, spread, place), *others = sorted(entries, reverse=True)
        if others and all(round(top - mean, 6) > max(spread, own) for mean, own, _ in others):
            leaders.add(place)
    return leaders


def _escaped(text: str) -> str:
    return text.translate(_ESCAPES)


def _cell(text: str, is_bold: bool) -> str:
    if not (figure := _FIGURE.match(text)):
        if len(text) > LONG:
            return rf"\parbox[t]{{0.2\linewidth}}{{\raggedright {_escaped(text)}\strut}}"
        return _escaped(text)
    mean = rf"\textbf{{{figure[1]}}}" if is_bold else figure[1]
    spread = rf"{{\tiny$\pm${figure[2]}}}" if figure[2] else ""
    return mean + spread + _escaped(text[figure.end() :])


def _footnotes(table: Table) -> tuple[list[str], list[str]]:
    """Each row's marks, and the notes that they stand for: one for each text in a noted column."""
    marks: dict[str, str] = {}
    of_rows = []
    for row in table.rows:
        cells = dict(zip(table.legend, row, strict=True))
        own = [f"{key}: {cells[key]}." for key in NOTED if cells.get(key, NOTED[key]) != NOTED[key]]
        for note in own:
            repeats, letter = divmod(len(marks), len(ascii_lowercase))
            marks.setdefault(note, ascii_lowercase[letter] * (repeats + 1))
        of_rows.append(_superscript(",".join(marks[note] for note in own)))
    return of_rows, [_superscript(mark) + _escaped(note) for note, mark in marks.items()]


def _superscript(text: str) -> str:
    return rf"\textsuperscript{{{text}}}" if text else ""


def _environment(table: Table, label: str) -> str:
    bold, (marks, footnotes) = best(table), _footnotes(table)
    shown = {number: name for number, name in enumerate(table.legend) if name not in NOTED}
    rows = [[_escaped(name) for name in shown.values()]]
    for row, texts in enumerate(table.rows):
        rows.append(
            [
                _escaped(proper_name(texts[column])) + marks[row]
                if name == "Experiment"
                else _cell(texts[column], (row, column) in bold)
                for column, name in shown.items()
            ]
        )
    head, *body = (" & ".join(cells) + r" \\" for cells in rows)
    legend = [f"{name}: {text}" for name, text in table.legend.items() if text]
    notes = [*map(_escaped, [table.note, *legend]), BOLD if bold else "", *footnotes]

    lines = [r"\begin{table}", r"\centering\scriptsize\setlength{\tabcolsep}{2pt}"]
    lines.append(rf"\caption{{{_escaped(table.title)}}}")
    if label:
        lines.append(rf"\label{{tab:{label}}}")
    lines += [
        rf"\begin{{tabular}}{{@{{}}{'l' * len(shown)}@{{}}}}",
        r"\toprule",
        head,
        r"\midrule",
        *body,
    ]
    lines += [r"\bottomrule", r"\end{tabular}", r"\par\smallskip\raggedright"]
    return "\n".join([*lines, *filter(None, notes), r"\end{table}", ""])
