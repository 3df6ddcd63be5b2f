"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

Data = Annotated[
    Path | None,
    typer.Option(
        "--data", envvar="CHECKREIN_DATA", metavar="DIR", help="The store's folder.", show_default="your data folder"
    ),
]
PolicyFile = Annotated[
    Path | None,
    typer.Option(
        "--policy",
        envvar="CHECKREIN_POLICY",
        metavar="FILE",
        help="A TOML file with what differs from the default policy, or a preset: cautious, strict.",
    ),
]
