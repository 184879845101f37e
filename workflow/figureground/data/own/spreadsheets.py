"""CSV files as spreadsheets write them, and ours so that spreadsheets keep names as text."""

import codecs
import csv
import io
import re
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path

from figureground.data.own.names import text
from figureground.errors import FiguregroundError

TITLE_ROWS = 20
_FORMULA = re.compile(r"(?!-?\d+(\.\d+)?$)[=+\-@\t\r].", re.DOTALL)


def heading(cell: str) -> str:
    return re.sub(r"[\s_-]+", "_", cell.strip().casefold())


def read_text(path: Path) -> str:
    try:
        content = path.read_bytes()
    except OSError as error:
        raise FiguregroundError(f"{path} cannot be read ({error.strerror}).") from None
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return content.decode("utf-16", "replace")
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError:
        return content.decode("cp1252", "replace")


def read_table(path: Path, keys: Collection[str]) -> dict[int, dict[str, str]]:
    """Line number -> row, all as text. The header is the first row of two or more with a key."""
    content = read_text(path)
    for delimiter in ",;\t":
        reader = csv.reader(io.StringIO(content, newline=""), delimiter=delimiter)
        try:
            for _, cells in zip(range(TITLE_ROWS), reader, strict=False):
                header = [heading(cell) for cell in cells]
                if sum(map(bool, header)) > 1 and set(header) & set(keys):
                    numbered = ((reader.line_num, row) for row in reader)
                    return {n: _row(header, row) for n, row in numbered if "".join(row).strip()}
        except csv.Error as error:
            raise FiguregroundError(
                f"{path}, line {reader.line_num}: {error}. Save it again as CSV."
            ) from None
    first = content.lstrip().partition("\n")[0].strip()
    raise FiguregroundError(
        f"{path} has no column 'path'; it starts with '{first[:60]}'. "
        "Its header should be like: path,label"
    )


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
