"""Putting the data, the script and the style into one page."""

import hashlib
import os
from base64 import b64encode
from datetime import UTC, datetime
from importlib.resources import files
from pathlib import Path
from string import Template
from typing import Final, NamedTuple

import msgspec

from analytics.dashboard.sections import Asked, read_run, read_sections, script_safe
from analytics.filters import Filters
from analytics.reports import open_reports

_PAGES: Final = ("overview", "signatures", "waste", "escalation", "checkpoints", "run")  # in the menu's order
_SCRIPTS: Final = ("dom.js", "parts.js", "charts.js", *(f"pages/{name}.js" for name in _PAGES), "app.js")
_STYLES: Final = ("frame.css", "parts.css")


class Document(NamedTuple):
    html: bytes
    policy: str
    """Its Content-Security-Policy, which the page also states itself."""
    runs: int
    timelines: int


def build(
    folder: Path, filters: dict[str, str], *, live: bool = False, run_id: str | None = None, limit: int | None = None
) -> Document:
    """Make the page for a store. `filters` are the arguments of `Filters.parse`, as the user typed them.

    With `run_id` the page holds only that run's timeline, whether or not the filters choose it. `limit` cuts
    its tables.
    """
    made = datetime.now(UTC)
    with open_reports(folder, Filters.parse(**filters) if run_id is None else Filters(), hint=not live) as reports:
        if live:  # the other cores are left to the gates
            reports.connection.execute("SET threads = 1")
        asked = Asked(reports)
        sections = read_sections(asked, limit) if run_id is None else read_run(reports.connection, run_id)
    notes = {name: {note.name: str(note) for note in report.notes()} for name, report in asked.items()}
    readable = {name: os.fsencode(value).decode(errors="replace") for name, value in filters.items()}
    content = {
        "made": made,
        "live": live,
        "only_run": run_id,
        "filters": readable,
        "notes": notes,
        "sections": sections,
    }
    data = script_safe(msgspec.json.encode(content))
    script, style = _assets(*_SCRIPTS), _assets(*_STYLES)
    form_action = "'self'" if live else "'none'"
    policy = (
        f"default-src 'none'; script-src {_hash(script)}; style-src {_hash(style)}; img-src data:; base-uri 'none';"
        f" form-action {form_action}; require-trusted-types-for 'script'"
    )
    html = Template(_assets("page.html")).substitute(policy=policy, style=style, script=script, data=data.decode())
    timelines = sections["timelines"]
    return Document(html.encode(), policy, sections.get("runs", timelines).total, len(timelines.rows))


def _assets(*names: str) -> str:
    return "\n".join(files(__package__).joinpath(f"assets/{name}").read_text("utf-8") for name in names)


def _hash(source: str) -> str:
    return f"'sha256-{b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"
