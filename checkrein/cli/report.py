"""`checkrein report`."""

import sys
from enum import StrEnum
from typing import Annotated, Final

import typer

from analytics.reports import HEADLINES, Report, open_report
from checkrein.cli.options import Data
from checkrein.cli.terminal import err

_TABLE_ROWS: Final = 40
_NAMES: Final = ", ".join(HEADLINES).replace("_", "-")


class Format(StrEnum):
    TABLE = "table"
    JSON = "json"
    CSV = "csv"


def report(
    name: Annotated[str, typer.Argument(metavar="NAME", help=f"One of: {_NAMES}.")],
    output: Annotated[
        Format, typer.Option("--format", case_sensitive=False, help="JSON and CSV have every column.")
    ] = Format.TABLE,
    limit: Annotated[
        int | None,
        typer.Option(
            min=0, max=2**53, metavar="N", help="The most rows.", show_default=f"{_TABLE_ROWS} in a table, else all"
        ),
    ] = None,
    data: Data = None,
) -> None:
    """Print a report on the stored runs."""
    from analytics.store import data_dir
    from checkrein.cli.exports import write_csv, write_json

    with open_report(name, data_dir(data)) as opened:
        if output is Format.TABLE:
            _show(opened, _TABLE_ROWS if limit is None else limit)
        else:
            write = write_json if output is Format.JSON else write_csv
            write(opened.rows(limit), sys.stdout)


def _show(opened: Report, limit: int) -> None:
    from checkrein.cli.tables import print_table

    headlines = HEADLINES[opened.view]
    rows = opened.rows(limit, headlines).fetchall()
    columns = print_table(headlines, rows)
    all_rows, all_columns = opened.size()
    if len(rows) < all_rows:
        err.print(f"Showing {len(rows):,} of {all_rows:,} rows; --limit N shows more.")
    if not all_rows:
        err.print("No rows.")
    elif len(columns) < all_columns:
        err.print(f"Showing {len(columns)} of {all_columns} columns; --format json or csv has all.")
