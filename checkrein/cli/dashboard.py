"""`checkrein dashboard`."""

import os
from pathlib import Path
from typing import Annotated

import typer

from checkrein.cli.options import Data, Model, Project, Runtime, Since, Until
from checkrein.cli.terminal import err, printable
from decisions.errors import CheckreinError


def dashboard(
    out: Annotated[Path, typer.Option("--out", metavar="FILE", help="The HTML file to write.")],
    since: Since = None,
    until: Until = None,
    project: Project = None,
    runtime: Runtime = None,
    model: Model = None,
    limit: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="The most rows of each table. Totals count everything.")
    ] = None,
    data: Data = None,
) -> None:
    """Write the dashboard as one HTML file that needs no network."""
    from analytics.dashboard import build
    from analytics.store import data_dir

    out = out.expanduser()
    if out.is_dir():
        raise CheckreinError(f"{out} is a folder; give a file, such as {out / 'dashboard.html'}")
    if not out.parent.is_dir():
        raise CheckreinError(f"there is no folder {out.parent} to write {out.name} in")
    if out.is_file() and out.stat().st_size and out.suffix.lower() not in (".html", ".htm"):
        raise CheckreinError(f"{out} exists and is not an .html file, so it is not replaced; choose another name")
    given = {"since": since, "until": until, "project": project, "runtime": runtime, "model": model}
    document = build(data_dir(data), {name: value for name, value in given.items() if value is not None}, limit=limit)
    # It holds telemetry, so like the store it starts out readable by its owner alone.
    with open(out, "wb", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
        file.write(document.html)
    held = f"runs: {document.runs:,}, timelines: {document.timelines:,}, {len(document.html) / 1e6:.1f} MB"
    err.print(printable(f"Wrote {out} ({held}). Open it in a browser."))
