"""What all commands share at the terminal: progress, warnings, errors and CSV output."""

import logging
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import typer

from figureground.errors import FiguregroundError

log = logging.getLogger("figureground")


class _Handler(logging.Handler):
    """Prints to standard error, each warning only once."""

    def __init__(self) -> None:
        super().__init__()
        self.warned: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        text = record.getMessage()
        if record.levelno < logging.WARNING:
            typer.echo(text, err=True)
        elif text not in self.warned:
            self.warned.add(text)
            typer.echo(f"Warning: {text}", err=True)


@contextmanager
def reporting() -> Iterator[None]:
    """Send progress and errors to standard error. An error exits with 1, without a traceback."""
    handler = _Handler()
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    try:
        yield
    except BrokenPipeError:
        raise
    except (FiguregroundError, OSError) as error:
        typer.echo(f"Error: {error}", err=True)
        raise typer.Exit(1) from None
    finally:
        log.removeHandler(handler)


def print_answers(columns: Sequence[str], rows: Iterable[Mapping[str, Any]]) -> None:
    """Print a model's answers as CSV, in UTF-8 whatever the terminal's encoding."""
    from figureground.data.layouts.spreadsheets import table_text

    rounded = ({**row, "confidence": f"{row['confidence']:.4f}"} for row in rows)
    text = table_text(columns, ([row.get(column, "") for column in columns] for row in rounded))
    sys.stdout.buffer.write(text.encode(errors="surrogateescape"))
    sys.stdout.flush()
