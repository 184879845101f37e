"""What a table's columns mean: ours, and those of Waterbirds, Kaggle, Roboflow and Label Studio."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from figureground.data.layouts.names import listing
from figureground.data.layouts.spreadsheets import Table, read_table
from figureground.errors import FiguregroundError

#: Each column that has a meaning, and the headings that stand for it.
HEADINGS = {
    "path": (
        *("path", "file", "filename", "file_name", "filepath", "file_path"),
        *("image", "image_path", "img_filename"),
    ),
    "label": ("label", "class", "class_name", "classid", "class_id", "category"),
    "context": ("context", "place"),
    "split": ("split", "set", "partition"),
    "item": ("item", "item_id"),
}
#: These name the image where nothing else does.
IDS = ("image_name", "img_name", "img", "image_id", "imageid", "img_id", "id_code", "id")
#: Bookkeeping and second spellings, which give the label away without being a shortcut.
DROPPED = {
    *("id", "index", "idx", "row", "no", "#", "unnamed:_0", "img_id", "image_id", "place_filename"),
    *("label_id", "label_name", *HEADINGS["path"][1:], *HEADINGS["label"][1:]),
}
LABEL_STUDIO = ("annotation_id", "created_at", "updated_at", "lead_time")
ROBOFLOW = "_classes.csv"
#: The key of a column `y` that may or may not be the label. No heading has a space.
DOUBTFUL = "y ?"


@dataclass
class Rows:
    """A table about images."""

    #: Line number -> row, with the keys of `HEADINGS` for the columns that have a meaning.
    rows: dict[int, dict[str, str]]
    #: Whether images are named by a column of `IDS`, and not by a path.
    is_by_id: bool = False

    @property
    def has_labels(self) -> bool:
        return any("label" in row or DOUBTFUL in row for row in self.rows.values())


def read(path: Path) -> Rows:
    """Read a table, give its meaningful columns our names, and drop its bookkeeping."""
    meaningful = [name for names in HEADINGS.values() for name in names]
    table = read_table(path, HEADINGS["path"], meaningful, IDS)
    if path.name.casefold() == ROBOFLOW:
        return Rows(_one_hot(path, table))
    headings = HEADINGS | {"path": HEADINGS["path"] + IDS}
    dropped = set(DROPPED)
    if "annotation_id" in table.titles:
        headings["label"] += ("choice",)
        dropped |= set(LABEL_STUDIO)
    for line, row in table.rows.items():
        for meaning, names in headings.items():
            if found := next((key for key in names if key in row), None):
                row[meaning] = row.pop(found)
        row["path"] = row["path"].replace("\\", "/").removeprefix("./")
        for key in dropped & row.keys():
            del row[key]
        if re.fullmatch(r"""\[(['"{].*|[\d, ]*)\]|\{['"].*\}""", row.get("label", "")):
            raise FiguregroundError(
                f"{path}, line {line}: the label {row['label'][:60]} is a list. "
                "Give each image one class."
            )
    if "y" in table.titles and table.rows:
        key = _meaning_of_y(list(table.rows.values()), table.titles)
        for row in table.rows.values():
            value = row.pop("y")
            row |= {key: value} if key else {}
    return Rows(table.rows, table.titles.keys().isdisjoint(HEADINGS["path"]))


def _meaning_of_y(rows: list[dict[str, str]], titles: Collection[str]) -> str:
    """The key for a column `y`: `label`, `y` for a position, `DOUBTFUL`, or empty to drop it.

    It is the class in Waterbirds and in many scripts, and a position elsewhere.
    """
    values = {row["y"] for row in rows} - {""}
    is_numeric = all(re.fullmatch(r"-?[\d.,]+(e-?\d+)?", value) for value in values)
    if "x" in titles or (is_numeric and any(re.search(r"[.,]\d*[1-9]", v) for v in values)):
        return "y"
    if "label" in rows[0]:
        return ""  # a second label
    pairs = {(row["path"].rpartition("/")[0], row["y"]) for row in rows}
    is_as_folders = 1 < len(pairs) == len(values) == len({folder for folder, _ in pairs})
    if "img_filename" in titles or is_as_folders or not is_numeric:
        return "label"
    numbers = {value.partition(".")[0] for value in values}
    runs = ({str(first + n) for n in range(len(numbers))} for first in (0, 1))
    is_alone = rows[0].keys() <= {*HEADINGS, "domain", "y"}
    return "label" if is_alone and numbers in (*runs, {"-1", "1"}) else DOUBTFUL


def _one_hot(path: Path, table: Table) -> dict[int, dict[str, str]]:
    """Read Roboflow's table, whose first column is the file, and each other one a class."""
    rows, (file, *classes) = {}, table.titles
    for line, row in table.rows.items():
        marked = [table.titles[key] for key in classes if row[key] != "0"]
        if len(marked) != 1 or marked == ["Unlabeled"] or {row[k] for k in classes} - {"0", "1"}:
            raise FiguregroundError(
                f"{path}, line {line} marks {listing(marked) or 'no class'}. "
                "Give each image a 1 for one class and a 0 for the others."
            )
        rows[line] = {"path": row[file], "label": marked[0]}
    return rows
