"""How the history of alerts, which has a database of its own, gets into the snapshot."""

import sqlite3
from contextlib import closing
from pathlib import Path

from analytics.sql_files import sql_file
from analytics.store.database import format_version
from analytics.store.folder import ALERTS
from analytics.store.segments import exactly


def revision(folder: Path) -> int:
    """Give a number that rises whenever the history changes; zero while there is none."""
    if not (folder / ALERTS).exists():
        return 0
    with closing(sqlite3.connect(folder / ALERTS)) as database:
        return int(database.execute("SELECT revision FROM progress").fetchone()[0]) if format_version(database) else 0


def export(folder: Path, file: Path) -> None:
    with closing(sqlite3.connect(folder / ALERTS)) as database, file.open("w", encoding="utf-8") as lines:
        lines.writelines(f"{line}\n" for (line,) in database.execute(sql_file("alerts/export")))


def rows(file: Path) -> str:
    return sql_file("alerts/import", lines_file=exactly(file))
