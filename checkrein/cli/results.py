"""Printing rows in the format that was asked for, with what they leave out on stderr."""

import sys
from collections.abc import Iterable
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated, Final

import typer

from checkrein.cli.terminal import err, printable

if TYPE_CHECKING:
    import duckdb

TABLE_ROWS: Final = 40


class Format(StrEnum):
    TABLE = "table"
    JSON = "json"
    CSV = "csv"


Output = Annotated[
    Format,
    typer.Option(
        "--format",
        case_sensitive=False,
        help=f"A table has {TABLE_ROWS} rows and the columns that fit; the others all.",
    ),
]


def write_rows(rows: "duckdb.DuckDBPyConnection", output: Format, limit: int | None = None) -> None:
    from checkrein.cli.rows import write_csv, write_json

    (write_json if output is Format.JSON else write_csv)(rows, sys.stdout, limit)


def say_columns(shown: int, columns: int) -> None:
    if shown < columns:
        err.print(f"Showing {shown} of {columns} columns; --format json or csv has all.")


def say_notes(notes: Iterable[object], prefix: str = "") -> None:
    for note in notes:
        err.print(prefix + printable(note))
