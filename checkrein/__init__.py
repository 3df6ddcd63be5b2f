"""Checkrein, a governor for AI agents."""

import os
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas

__all__ = ["report"]


def report(name: str, data: str | os.PathLike[str] | None = None) -> "pandas.DataFrame":
    """Give a report, such as `failure-signatures`, as a pandas frame.

    `data` is the store's folder; by default `CHECKREIN_DATA`, or else the user's data folder.
    """
    from analytics.reports import open_report
    from analytics.store import data_dir

    with open_report(name, data_dir(data)) as opened:
        return opened.rows().df()
