"""The `checkrein` command. Each module adds its commands, and imports what is heavy only when one runs."""

import sys
from io import TextIOWrapper

import typer

from checkrein.cli import alerts, checkpoints, hook, learn, otel, policy, serve
from checkrein.cli.adr import adr
from checkrein.cli.backtest import backtest
from checkrein.cli.dashboard import dashboard
from checkrein.cli.explain import explain
from checkrein.cli.export import export
from checkrein.cli.forget import forget
from checkrein.cli.impact import impact
from checkrein.cli.kafka import emit, sink, worker
from checkrein.cli.replay import replay
from checkrein.cli.report import SETTINGS, report
from checkrein.cli.risk import risk
from checkrein.cli.schema import schema
from checkrein.cli.sql import sql
from checkrein.cli.status import status
from checkrein.cli.terminal import err, printable
from checkrein.cli.verify import verify
from decisions.errors import CheckreinError

app = typer.Typer(
    help="A governor for AI agents.", no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False
)
app.command()(replay)
app.command(context_settings=SETTINGS)(report)
app.command()(sql)
app.command()(export)
app.add_typer(policy.app, name="policy")
app.command()(explain)
app.command()(dashboard)
app.command()(impact)
app.command()(backtest)
app.command()(adr)
app.command()(risk)
app.command()(verify)
app.command()(forget)
app.command()(schema)
app.command()(emit)
app.command()(worker)
app.command()(sink)
app.command()(status)
app.add_typer(learn.app)
app.add_typer(serve.app)
app.add_typer(hook.app, name="hook")
app.add_typer(otel.app)
app.add_typer(checkpoints.app)
app.add_typer(alerts.app, name="alerts")


def main() -> None:
    if isinstance(sys.stdout, TextIOWrapper):  # TOML, JSON and CSV are saved from it, whatever the locale
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        app()
    except (CheckreinError, OSError) as error:
        err.print(f"checkrein: {printable(error)}")
        sys.exit(2)
