"""Reads tables as spreadsheets and other programs save them, and writes ours for spreadsheets.

A table is CSV with any usual delimiter, JSON lines, or parquet. Every cell is read as text. A table
that could be misread, as through an open quote, is refused by its line.
"""

import csv
import io
import json
import os
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from figureground.data.images.formats import SUFFIXES
from figureground.data.layouts.names import text
from figureground.errors import FiguregroundError
from figureground.support import files

#: How many rows may stand above the header.
TITLE_ROWS = 20
_FORMULA = re.compile(r"(?!-?\d+(\.\d+)?$)[=+\-@\t\r].", re.DOTALL)

#: The lines on which a row starts and ends, and its cells.
Record = tuple[int, int, list[str]]


class NoHeader(FiguregroundError):
    """The file has no column that names images."""


@dataclass
class Table:
    #: Line number -> row, by `heading` and all as text.
    rows: dict[int, dict[str, str]]
    #: Each heading, as the file spells it.
    titles: dict[str, str]


def heading(cell: str) -> str:
    """One spelling of a column's title: `File Name` becomes `file_name`."""
    return re.sub(r"[\s_-]+", "_", cell.strip().casefold())


def read_table(
    path: Path,
    keys: Collection[str],
    single: Collection[str] = (),
    other_keys: Collection[str] = (),
) -> Table:
    """Read a table that has one of the columns `keys`, or else one of `other_keys`.

    Its header is the first row of two or more cells with such a heading.
    A column in `single` may not be there twice, nor have a cell of several lines.
    """
    if path.suffix.lower() == ".parquet":
        with parquet_file(path) as opened:
            objects = dict(enumerate(opened.read().to_pylist(), 1))
        if table := _from_objects(objects, [*keys, *other_keys]):
            return table
        raise NoHeader(f"{path} has no column 'image' or 'path'. Add one.")
    try:
        content, garbled = files.read_text(path), None
    except FiguregroundError as error:
        if not os.access(path, os.R_OK) or path.is_dir():
            raise
        # A file that is no table of images is refused as that, and not for its encoding.
        content, garbled = files.guess_text(path.read_bytes()), error
    lines = [*io.StringIO(content, newline=""), "\n"]  # into which an open quote runs on
    for wanted in filter(None, (keys, other_keys)):
        is_json = path.suffix.lower() == ".jsonl"
        table = _json_lines(path, lines, wanted) if is_json else _csv(path, lines, wanted, single)
        if table and garbled:
            raise garbled
        if table:
            return table
    first = content.lstrip().partition("\n")[0].strip()
    start = f"starts with '{first[:60]}'" if first.isprintable() or "\t" in first else "is no text"
    raise NoHeader(
        f"{path} has no column 'path'; it {start}. It should be a CSV file with a header like: "
        "path,label"
    )


@contextmanager
def parquet_file(path: Path) -> Iterator[Any]:
    """Open a parquet file, and put into words whatever goes wrong in reading it."""
    import pyarrow.parquet  # slow to import

    try:
        with pyarrow.parquet.ParquetFile(path) as opened:
            yield opened
    except (pyarrow.ArrowException, OSError) as error:
        raise FiguregroundError(
            f"{path} cannot be read as parquet ({error}). Download it again; in a git clone, "
            "with git lfs pull."
        ) from None


def _csv(
    path: Path, lines: Sequence[str], keys: Collection[str], single: Collection[str]
) -> Table | None:
    for delimiter in ",;\t":
        records = _records(path, lines, delimiter)
        for *_, cells in islice(records, TITLE_ROWS):
            header = [heading(cell) for cell in cells]
            if sum(map(bool, header)) > 1 and set(header) & set(keys):
                body = [record for record in records if "".join(record[2]).strip()]
                if any("\n" in cell.strip() for cell in cells) and not body:
                    raise _open_quote(path, 1)
                _check_quotes(path, lines, delimiter, header, body, single)
                _check_widths(path, delimiter, header, body, single)
                rows = {start: _row(header, row) for start, _, row in body}
                return Table(rows, {heading(c): text(c.strip()) for c in cells if c.strip()})
    return None


def _records(path: Path, lines: Sequence[str], delimiter: str) -> Iterator[Record]:
    reader, end = csv.reader(lines, delimiter=delimiter, skipinitialspace=True), 0
    try:
        for cells in reader:
            yield end + 1, (end := reader.line_num), cells
    except csv.Error as error:
        raise FiguregroundError(
            f"{path}, line {end + 1}: {error}. Close any open quote, or save it again as CSV."
        ) from None


def _check_quotes(
    path: Path,
    lines: Sequence[str],
    delimiter: str,
    header: Sequence[str],
    body: Sequence[Record],
    single: Collection[str],
) -> None:
    """Refuse an open quote, which makes the rows below look like one note of several lines."""
    for start, end, cells in (record for record in body if record[1] > record[0]):
        own = lines[start - 1 : end]
        named = zip(header, cells, strict=False)
        is_open = any(key in single and "\n" in cell.strip() for key, cell in named)
        for line in (line for cell in cells for line in cell.splitlines()[1:]):
            parts = line.lower().split(delimiter)
            is_open |= len(parts) == len(header) and any(p.endswith(tuple(SUFFIXES)) for p in parts)
        try:
            list(csv.reader(own, delimiter=delimiter, skipinitialspace=True, strict=True))
        except csv.Error:
            is_open = True
        if is_open:
            raise _open_quote(path, start)


def _open_quote(path: Path, line: int) -> FiguregroundError:
    return FiguregroundError(
        f"{path}, line {line}: a quote is not closed on that line, and would swallow the rows "
        "below. Close or remove it."
    )


def _check_widths(
    path: Path,
    delimiter: str,
    header: Sequence[str],
    body: Sequence[Record],
    single: Collection[str],
) -> None:
    """Refuse a column that is there twice, and a row that an unquoted delimiter has widened."""
    for key in set(header) & set(single):
        places = [place for place, name in enumerate(header) if name == key]
        if any(len({"".join(cells[p : p + 1]) for p in places}) > 1 for *_, cells in body):
            raise FiguregroundError(f"{path} has two columns '{key}' that differ. Remove one.")
    named = max(place for place, name in enumerate(header) if name) + 1
    room = named if header[named - 1] in single else len(header)  # Excel pads the header
    usual = max(len(header), min((len(cells) for *_, cells in body), default=0))
    for start, _, cells in body:
        is_over = any(cell.strip() for cell in cells[room:])
        is_over |= len(cells) > usual and named > 2 and bool(cells[named - 1].strip())
        if is_over:
            raise FiguregroundError(
                f"{path}, line {start} has {len(cells)} cells, and the header {named}. "
                f"Put quotes around a value that holds {delimiter!r}, or name every column."
            )


def _json_lines(path: Path, lines: Sequence[str], keys: Collection[str]) -> Table | None:
    objects = {}
    for number, line in enumerate(lines, 1):
        try:
            if line.strip():
                objects[number] = dict(json.loads(line).items())
        except (ValueError, AttributeError):
            raise FiguregroundError(f"{path}, line {number} is no JSON object. Mend it.") from None
    return _from_objects(objects, keys)


def _from_objects(given: Mapping[int, dict[str, Any]], keys: Collection[str]) -> Table | None:
    objects = {number: {heading(k): v for k, v in each.items()} for number, each in given.items()}
    header = list(dict.fromkeys(key for each in objects.values() for key in each))
    rows = {
        number: _row(header, ["" if each.get(key) is None else str(each[key]) for key in header])
        for number, each in objects.items()
    }
    return Table(rows, {key: key for key in header}) if set(header) & set(keys) else None


def _row(header: Sequence[str], cells: Sequence[str]) -> dict[str, str]:
    values = [text(cell.strip()) for cell in cells] + [""] * len(header)
    values = [v[1:] if v.startswith("'") and _FORMULA.match(v[1:]) else v for v in values]
    return {key: value for key, value in zip(header, values, strict=False) if key}


def table_text(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """A table as CSV. A name that a spreadsheet would run as a formula gets an apostrophe first."""
    buffer = io.StringIO()
    writer = csv.writer(buffer, lineterminator="\n")
    for row in [header, *rows]:
        writer.writerow(f"'{cell}" if _FORMULA.match(str(cell)) else cell for cell in row)
    return buffer.getvalue()
