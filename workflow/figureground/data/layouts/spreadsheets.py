"""Text in Unicode or Windows-1252. Other encodings are refused, as a short text cannot be told.

CSV files as spreadsheets write them, and ours so that spreadsheets keep names as text.
"""

import codecs
import csv
import io
import json
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from figureground.data.layouts.names import IMAGES, text
from figureground.errors import FiguregroundError

MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8-sig",
}
_CAPITAL = "[À-ÖØ-ÞŠŒŽŸ]"
_ACCENTED = "[À-ÖØ-öø-ÿŠšŒœŽžŸ]"
_LETTER = f"(?:[A-Za-z]|{_ACCENTED})"
#: Signs that do not start a word, and those that do not end one either.
_NO_START = "[¢¤¦¨¬¯³¹¾ƒ†‡‰\xb8\u02c6\u02dc\u201a]"
_NO_END = f"(?:{_NO_START}|[¡£¥§±¶¼½¿÷])"
#: What other encodings look like as Windows-1252, and western languages do not.
_SIGNS_OF_GARBLING = (
    "[\0\x1b\ufffd]",
    f"(?:{_ACCENTED}|{_NO_END}){{4}}",
    "(?<![A-Za-z0-9\x80-\uffff])(?!«)[¡-ÿ]{2,}(?![A-Za-z0-9\x80-\uffff])",  # a word without ASCII
    f"{_LETTER}(?!³\\b){_NO_END}|{_NO_START}{_LETTER}|{_ACCENTED}{_NO_END}",
    f"[a-z]{_CAPITAL}(?![a-z]{{2}})|[a-z][ŠŒŽŸ„]",
    "[ÂÃ][\xa1-\xbf]",  # some UTF-8
    "(?:^|[,;\t])[”\u2019][^,;\t”]{1,3}(?:[,;\t\r]|$)",  # a cell that starts with a closing quote
)
_GARBLED = re.compile("|".join(_SIGNS_OF_GARBLING), re.MULTILINE)


def decoded(path: Path) -> tuple[str, FiguregroundError | None]:
    """The text, of which only ASCII can be trusted if there is an error."""
    try:
        content = path.read_bytes()
    except OSError as error:
        raise FiguregroundError(f"{path} cannot be read ({error.strerror}).") from None
    name = next((name for mark, name in MARKS.items() if content.startswith(mark)), None)
    if name is None and content[:4].count(0) == 2:
        name = "utf-16-le" if content[0] else "utf-16-be"
    try:
        text = content.decode(name or "utf-8")
        fault = re.search("[\0\x1b]", text)
    except UnicodeDecodeError:
        text = content.decode(name or "cp1252", "replace")
        fault = re.search("\ufffd", text) if name else _GARBLED.search(text)
    if not fault:
        return text, None
    line = text.count("\n", 0, fault.end()) + 1
    return text, FiguregroundError(
        f"{path}, line {line}: its encoding is not UTF-8, UTF-16 or Windows-1252. "
        "Save it again as UTF-8 (in Excel, as CSV UTF-8)."
    )


def read_text(path: Path) -> str:
    text, error = decoded(path)
    if error:
        raise error
    return text


TITLE_ROWS = 20
_FORMULA = re.compile(r"(?!-?\d+(\.\d+)?$)[=+\-@\t\r].", re.DOTALL)

#: The lines on which a row starts and ends, and its cells.
Record = tuple[int, int, list[str]]


class NoHeader(FiguregroundError):
    """The table is not about images."""


@dataclass
class Table:
    #: Line number -> row, by `heading` and all as text.
    rows: dict[int, dict[str, str]]
    #: Each heading, as the file spells it.
    titles: dict[str, str]


def heading(cell: str) -> str:
    return re.sub(r"[\s_-]+", "_", cell.strip().casefold())


def read_table(
    path: Path,
    keys: Collection[str],
    single: Collection[str] = (),
    other_keys: Collection[str] = (),
) -> Table:
    """The header is the first row of two or more cells with one of `keys`, or else of `other_keys`.

    A column in `single` may not be there twice, nor have a cell of several lines.
    """
    content, garbled = decoded(path)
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
    """A note may have several lines. An open quote makes the rows below look like one."""
    for start, end, cells in (record for record in body if record[1] > record[0]):
        own = lines[start - 1 : end]
        named = zip(header, cells, strict=False)
        is_open = any(key in single and "\n" in cell.strip() for key, cell in named)
        for line in (line for cell in cells for line in cell.splitlines()[1:]):
            parts = line.lower().split(delimiter)
            is_open |= len(parts) == len(header) and any(p.endswith(tuple(IMAGES)) for p in parts)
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
    """A delimiter in a cell without quotes moves the cells after it to the right."""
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
                objects[number] = {heading(k): v for k, v in json.loads(line).items()}
        except (ValueError, AttributeError):
            raise FiguregroundError(f"{path}, line {number} is no JSON object. Mend it.") from None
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
    """A name that a spreadsheet would run as a formula gets a leading apostrophe."""
    buffer = io.StringIO()
    writer = csv.writer(buffer, lineterminator="\n")
    for row in [header, *rows]:
        writer.writerow(f"'{cell}" if _FORMULA.match(str(cell)) else cell for cell in row)
    return buffer.getvalue()
