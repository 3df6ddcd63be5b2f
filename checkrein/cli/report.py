"""`checkrein report`."""

import sys
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated, Final

import typer

from analytics.reports import HEADLINES, open_report, view_name
from checkrein.cli.options import Data
from checkrein.cli.terminal import err

if TYPE_CHECKING:
    import duckdb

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

    view = view_name(name)
    with open_report(view, data_dir(data)) as rows:
        if output is Format.TABLE:
            _show(rows, HEADLINES[view], _TABLE_ROWS if limit is None else limit)
        else:
            write = write_json if output is Format.JSON else write_csv
            write(rows if limit is None else rows.limit(limit), sys.stdout)


def _show(rows: "duckdb.DuckDBPyRelation", columns: tuple[str, ...], limit: int) -> None:
    from checkrein.cli.tables import print_table

    first = rows.select(*columns).limit(limit + 1).fetchall()
    shown = print_table(columns, first[:limit])
    if len(first) > limit:
        [(total,)] = rows.count("*").fetchall()
        err.print(f"Showing {limit:,} of {total:,} rows; --limit N shows more.")
    if not first:
        err.print("No rows.")
    elif len(shown) < len(rows.columns):
        err.print(f"Showing {len(shown)} of {len(rows.columns)} columns; --format json or csv has all.")
