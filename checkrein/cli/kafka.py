"""`checkrein emit`, `worker` and `sink`."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from checkrein.cli.alerts import AlertsFile
from checkrein.cli.options import Data, PolicyFile
from checkrein.cli.reading import Reading
from checkrein.cli.terminal import counted, err, out, printable
from decisions.errors import CheckreinError

if TYPE_CHECKING:
    from streams.kafka.cluster import Cluster
    from streams.kafka.service import Service

DEFAULT_BROKER = "127.0.0.1:9092"
DEFAULT_PREFIX = "checkrein"

Broker = Annotated[
    str,
    typer.Option("--broker", envvar="CHECKREIN_BROKER", metavar="HOST:PORT", help="Kafka; several with commas."),
]
Prefix = Annotated[
    str, typer.Option("--prefix", envvar="CHECKREIN_PREFIX", metavar="NAME", help="Starts all topic and group names.")
]
UntilIdle = Annotated[bool, typer.Option("--until-idle", help="Stop when all telemetry sent so far is dealt with.")]
Heartbeat = Annotated[
    Path | None,
    typer.Option("--heartbeat", metavar="FILE", help="Touch this file while the process runs and Kafka answers."),
]
MetricsPort = Annotated[
    int | None,
    typer.Option("--metrics-port", min=0, max=65535, metavar="N", help="Serve Prometheus metrics at /metrics."),
]
MetricsHost = Annotated[
    str, typer.Option("--metrics-host", metavar="ADDRESS", help="Any but loopback needs CHECKREIN_TOKEN.")
]


def emit(
    paths: Annotated[list[Path], typer.Argument(metavar="PATH...", help="Files, folders, or - for standard input.")],
    broker: Broker = DEFAULT_BROKER,
    prefix: Prefix = DEFAULT_PREFIX,
    policy: PolicyFile = None,
) -> None:
    """Send recorded runs or events to Kafka."""
    from streams.kafka.emitter import Emitter
    from streams.policy_file import load_policy

    reading = Reading(paths, load_policy(policy))
    with _connected(broker, prefix) as cluster, Emitter(cluster) as emitter:
        for item in reading:
            emitter.send(item)
    out.print(f"{reading.summary()} All are in {cluster.connection.telemetry}.")
    reading.exit_if_rejected()


def worker(
    broker: Broker = DEFAULT_BROKER,
    prefix: Prefix = DEFAULT_PREFIX,
    policy: PolicyFile = None,
    until_idle: UntilIdle = False,
    heartbeat: Heartbeat = None,
    metrics_port: MetricsPort = None,
    metrics_host: MetricsHost = "127.0.0.1",
) -> None:
    """Decide the events on Kafka. Several workers share the partitions."""
    from streams.kafka.service import Service
    from streams.policy_file import load_policy

    rules, service = load_policy(policy), Service(err.print, until_idle, heartbeat)
    with (
        _exit_at_once_on_error(),
        service.stopped_by_signals(),
        _measured(service, metrics_host, metrics_port),
        _connected(broker, prefix) as cluster,
    ):
        from streams.kafka.worker import run_worker

        totals = run_worker(cluster, rules, service)
    out.print(f"Decided {counted(totals.events, 'event')}; {totals.rejects:,} rejected.")
    if until_idle and totals.rejects:
        raise typer.Exit(1)


def sink(
    broker: Broker = DEFAULT_BROKER,
    prefix: Prefix = DEFAULT_PREFIX,
    data: Data = None,
    alerts: AlertsFile = None,
    until_idle: UntilIdle = False,
    heartbeat: Heartbeat = None,
    metrics_port: MetricsPort = None,
    metrics_host: MetricsHost = "127.0.0.1",
) -> None:
    """Store the workers' audit entries in DuckDB."""
    from analytics.store import Store, data_dir
    from streams.alerts import alerting
    from streams.kafka.service import Service
    from streams.kafka.sink import Sink

    folder, service = data_dir(data), Service(err.print, until_idle, heartbeat)
    with (
        service.stopped_by_signals(),
        _measured(service, metrics_host, metrics_port),
        _connected(broker, prefix) as cluster,
        Store(folder) as store,
        alerting(store, alerts),
    ):
        err.print(f"Storing {cluster.connection.audit} in {folder}")
        if until_idle and (lag := cluster.worker_lag()):
            err.print(f"Waiting for `checkrein worker` to decide {lag:,} more records.")
        entries = Sink(cluster, store, service).run()
    out.print(f"Stored {entries:,} new audit {'entry' if entries == 1 else 'entries'}.")


@contextmanager
def _measured(service: "Service", host: str, port: int | None) -> Iterator[None]:
    if port is None:
        yield
        return
    from streams.kafka.metrics_port import serving

    with serving(service.metrics, host, port) as address:
        err.print(f"Metrics are at {address}")
        yield


@contextmanager
def _exit_at_once_on_error() -> Iterator[None]:
    """Faust's consumer thread would keep a failed worker alive, in its group and holding its partitions."""
    try:
        yield
    except (CheckreinError, OSError) as error:
        err.print(f"checkrein: {printable(error)}")
        os._exit(2)
    except Exception:
        err.print_exception()
        os._exit(2)


@contextmanager
def _connected(broker: str, prefix: str) -> Iterator["Cluster"]:
    from streams.kafka.cluster import Cluster
    from streams.kafka.connection import Connection, quiet_clients

    quiet_clients()
    connection = Connection(broker, prefix)
    with connection.errors_in_words(), Cluster(connection) as cluster:
        yield cluster
