"""The reports: each is one view of the published database."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Final

from decisions.errors import CheckreinError
from decisions.names import nearest

if TYPE_CHECKING:
    import duckdb

# Each report with the columns that say most at a glance, for where there is no room for all.
HEADLINES: Final = {
    "runs": ("run_id", "tool_calls", "cost_usd", "final_effort", "stop_reason", "outcome", "input_tokens", "model"),
    "waste": ("run_id", "signal", "step", "action", "calls_after", "tokens_after", "cost_after", "what"),
    "failure_signatures": ("signature", "example", "occurrences", "runs", "last_seen", "example_run_id"),
    "over_escalation": ("run_id", "pattern", "detail", "step", "time"),
    "checkpoints": ("id", "run_id", "status", "action", "what", "answered_by", "age_seconds", "rule"),
    "decisions": ("run_id", "step", "action", "rule", "held", "signals", "effort_after", "time"),
    "events": ("run_id", "step", "type", "tool", "ok", "time", "cause"),
    "alerts": ("rule", "status", "fired", "runs", "summary", "delivered", "muted", "resolved"),
    "rejects": ("source", "position", "reason", "excerpt"),
}


def view_name(name: str) -> str:
    """Give the view of a report, whose name may have `-` or `_` and any letter case."""
    view = name.strip().lower().replace("-", "_")
    if view not in HEADLINES:
        names = [known.replace("_", "-") for known in HEADLINES]
        raise CheckreinError(
            f"unknown report {name!r}; did you mean {nearest(name, names)!r}? The reports are: {', '.join(names)}"
        )
    return view


@dataclass(frozen=True)
class Report:
    """One view of one snapshot."""

    connection: "duckdb.DuckDBPyConnection"
    view: str

    def rows(self, limit: int | None = None, columns: Sequence[str] = ("*",)) -> "duckdb.DuckDBPyConnection":
        """Give a cursor that reads rows only as they are fetched."""
        clause = "" if limit is None else f"LIMIT {limit}"
        return self.connection.execute(f"SELECT {', '.join(columns)} FROM {self.view} {clause}")

    def size(self) -> tuple[int, int]:
        """Count the rows and the columns."""
        [(rows,)] = self.rows(columns=["count(*)"]).fetchall()
        return rows, len(self.rows(limit=0).description)


@contextmanager
def open_report(name: str, folder: Path) -> Iterator[Report]:
    import duckdb

    from analytics.reader import connect

    view = view_name(name)
    try:
        with connect(folder) as connection:
            yield Report(connection, view)
    except duckdb.Error as error:
        raise CheckreinError(f"cannot read the store in {folder}: {str(error).splitlines()[0]}") from error
