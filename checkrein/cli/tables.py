"""Rows as a table that fits the terminal."""

from collections.abc import Sequence
from datetime import datetime
from decimal import Decimal
from typing import Final

from rich import box
from rich.cells import cell_len
from rich.table import Table
from rich.text import Text

from checkrein.cli.terminal import out, printable

_LONGEST_CELL: Final = 200
_NARROWEST_FOLD: Final = 20  # longer texts may be folded down to this width
_GAP: Final = 2


def print_table(columns: Sequence[str], rows: Sequence[Sequence[object]]) -> list[str]:
    """Print as many of the columns as fit, from the left, and return their names."""
    cells = [[_cell(value) for value in row] for row in rows]
    titles = [_cell(column) for column in columns]
    widths = _fit(titles, cells)
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0))
    for index, width in enumerate(widths):
        numeric = any(type(row[index]) in (int, float, Decimal) for row in rows)
        table.add_column(Text(titles[index]), width=width, overflow="fold", justify="right" if numeric else "left")
    for row in cells:
        table.add_row(*map(Text, row[: len(widths)]))
    out.print(table, soft_wrap=False)
    return list(columns[: len(widths)])


def _fit(columns: Sequence[str], cells: list[list[str]]) -> list[int]:
    """Give the widths of the leading columns that fit, folding the longest texts first."""
    wanted = [max(map(cell_len, texts)) for texts in zip(columns, *cells, strict=True)]
    widths = [min(width, _NARROWEST_FOLD) for width in wanted]
    while len(widths) > 1 and _spare(widths) < 0:
        widths.pop()
    for _ in range(_spare(widths)):
        folded = [index for index, width in enumerate(widths) if width < wanted[index]]
        if folded:
            widths[min(folded, key=widths.__getitem__)] += 1
    return widths


def _spare(widths: list[int]) -> int:
    return out.width - sum(widths) - _GAP * (len(widths) - 1)


def _cell(value: object) -> str:
    match value:
        case None:
            return "-"
        case bool():
            return "yes" if value else "no"
        case int():
            return f"{value:,}"
        case float():
            # A cheap reply must not look free. Anything smaller still is an error of rounding.
            tiny = 1e-9 <= abs(value) < 1e-4
            return f"{Decimal(f'{value:.0e}'):f}" if tiny else f"{value:z,.4f}"
        case datetime():
            return value.replace(tzinfo=None).isoformat(" ", "seconds")
        case list():
            return _cell(", ".join(map(str, value)))
    text = printable(value)
    return text if len(text) <= _LONGEST_CELL else f"{text[: _LONGEST_CELL - 1]}…"
