"""Options that several commands share."""

from pathlib import Path
from typing import Annotated, cast

import typer
from typer.models import OptionInfo

DEFAULT_PREFIX = "checkrein"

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
AlertsFile = Annotated[
    Path | None,
    typer.Option("--alerts", envvar="CHECKREIN_ALERTS", metavar="FILE", help="A TOML file of alert rules and outputs."),
]
Prefix = Annotated[
    str, typer.Option("--prefix", envvar="CHECKREIN_PREFIX", metavar="NAME", help="Starts all topic and group names.")
]


def broker_option(text: str) -> OptionInfo:
    return cast(OptionInfo, typer.Option("--broker", envvar="CHECKREIN_BROKER", metavar="HOST:PORT", help=text))


def _filter(metavar: str, text: str) -> OptionInfo:
    return cast(OptionInfo, typer.Option(metavar=metavar, help=text, rich_help_panel="Filters"))


Since = Annotated[str | None, _filter("WHEN", "From this time on, in UTC: 2026-03-01, yesterday, 7d, 12h.")]
Until = Annotated[str | None, _filter("WHEN", "Up to this time. A day or month counts whole.")]
Project = Annotated[str | None, _filter("NAME", "Only runs of this project. * stands for any text.")]
Runtime = Annotated[str | None, _filter("NAME", "Only runs of this runtime.")]
Model = Annotated[str | None, _filter("NAME", "Only runs that used this model.")]
Limit = Annotated[int | None, typer.Option(min=0, max=2**53, metavar="N", help="The most rows.")]
