"""Events a second of `checkrein worker`, beside a plain Faust agent with the same rules, on a real broker.

python benchmarks/worker.py FOLDER... [--copies N] [--rounds N]

Both get the same ingested events, with the runs interleaved, and write the same audit entries and decisions.
The plain agent gets one event a record and writes its table for each. A contender's time runs from the broker's
receipt of its first audit record to that of its last, so start-up is left out.
"""

import argparse
import asyncio
import logging
import multiprocessing
import statistics
import sys
import tempfile
import uuid
from collections import defaultdict
from collections.abc import AsyncIterable, Callable
from itertools import chain, islice, zip_longest
from pathlib import Path
from typing import Any

import faust
from kafka import KafkaConsumer, KafkaProducer, TopicPartition

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from decisions.entries import EventEntry, decode_entry
from decisions.events import load_event
from decisions.ledger import record
from decisions.policy import Policy
from decisions.state import RunState, dump_state, load_state
from scripts.broker import Broker
from streams.ingest import Ingested
from streams.kafka.cluster import Cluster
from streams.kafka.connection import STATE_TABLE, Connection
from streams.kafka.emitter import Emitter
from streams.kafka.records import CONTENT, INGESTED
from streams.kafka.service import Service
from streams.kafka.worker import run_worker
from streams.recorded import Tally, read_recorded

FIRST_BATCH_SECONDS = 0.1

Decided = dict[tuple[str, int], bytes]  # by run and event number


def interleaved_events(folders: list[Path], copies: int) -> list[Ingested]:
    """Take one event of each run in turn. Further copies of the runs follow under other ids."""
    runs = defaultdict(list)
    for item in read_recorded(folders, Policy(), Tally()):
        if isinstance(item, Ingested):
            runs[item.event.run_id].append(item)
    once = [item for item in chain.from_iterable(zip_longest(*runs.values())) if item]
    bodies = (item.body.replace(b'"run_id":"', b'"run_id":"%d-' % copy, 1) for copy in range(copies) for item in once)
    return [Ingested(load_event(body), body) for body in bodies]


def send_packed(cluster: Cluster, events: list[Ingested]) -> None:
    with Emitter(cluster) as emitter:
        for item in events:
            emitter.send(item)


def send_singly(cluster: Cluster, events: list[Ingested]) -> None:
    producer = KafkaProducer(**cluster.connection.for_kafka_python(), batch_size=500_000, linger_ms=50)
    for item in events:
        producer.send(cluster.connection.telemetry, item.body, item.event.run_id.encode(), [(CONTENT, INGESTED)])
    producer.close()


def our_worker(connection: Connection) -> None:
    logging.disable()
    with Cluster(connection) as cluster:
        run_worker(cluster, Policy(), Service(say=lambda _: None, until_idle=True))


def plain_agent(connection: Connection) -> None:
    logging.disable()
    with Cluster(connection) as cluster, tempfile.TemporaryDirectory() as datadir:
        asyncio.run(_plain_agent(cluster, datadir))


async def _plain_agent(cluster: Cluster, datadir: str) -> None:
    connection, policy = cluster.connection, Policy()
    app = faust.App(
        connection.group,
        **connection.for_faust(),
        datadir=datadir,
        key_serializer="raw",
        value_serializer="raw",
        web_enabled=False,
        topic_disable_leader=True,
        table_standby_replicas=0,
        producer_max_batch_size=500_000,
    )
    table: Any = app.Table(STATE_TABLE, key_type=bytes, value_type=bytes)
    audit, decisions = app.topic(connection.audit), app.topic(connection.decisions)

    @app.agent(app.topic(connection.telemetry))
    async def decide(stream: Any) -> None:
        events: AsyncIterable[Any] = stream.events()
        async for event in events:
            key, body = event.message.key, event.message.value
            state = load_state(table[key]) if key in table else RunState()
            entry, line, decision = record(state, load_event(body), body, policy, event.message.timestamp)
            await audit.send(key=key, value=line)
            if decision is not None and isinstance(entry, EventEntry):
                await decisions.send(key=key, value=bytes(entry.decision))
            table[key] = dump_state(state)

    await app.start()
    while await asyncio.to_thread(cluster.worker_lag):
        await asyncio.sleep(1)
    await app.stop()


def read_audit(cluster: Cluster) -> tuple[float, Decided]:
    """Give the rate at which events were written, and each event's decision."""
    topic = cluster.connection.audit
    held = cluster.offsets(topic)
    consumer = KafkaConsumer(**cluster.connection.for_kafka_python(), auto_offset_reset="earliest")
    consumer.assign([TopicPartition(topic, partition) for partition in held])
    times, decided = [], {}
    for written in islice(consumer, sum(map(len, held.values()))):
        for entry in map(decode_entry, written.value.split(b"\n")):
            if isinstance(entry, EventEntry):
                times.append(written.timestamp / 1000)
                decided[entry.run_id, entry.seq] = bytes(entry.decision)
    consumer.close()
    # The first batch was decided before the clock began, so it does not count.
    began = min(times) + FIRST_BATCH_SECONDS
    if max(times) < began + 1:
        sys.exit("Too few events to time; give more runs, or more --copies.")
    return sum(time > began for time in times) / (max(times) - max(time for time in times if time <= began)), decided


Contender = tuple[Callable[[Cluster, list[Ingested]], None], Callable[[Connection], None]]
PLAIN = "plain Faust agent"
CONTENDERS: dict[str, Contender] = {
    "checkrein worker": (send_packed, our_worker),
    "checkrein worker, one event a record": (send_singly, our_worker),
    PLAIN: (send_singly, plain_agent),
}


def measure(address: str, contender: Contender, events: list[Ingested]) -> tuple[float, Decided]:
    send, work = contender
    connection = Connection(address, f"benchmark-{uuid.uuid4().hex[:8]}")
    with Cluster(connection) as cluster:
        send(cluster, events)
        process = multiprocessing.get_context("spawn").Process(target=work, args=(connection,))
        process.start()
        process.join()
        if process.exitcode:
            sys.exit(f"{work.__name__} failed")
        return read_audit(cluster)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folders", type=Path, nargs="+", metavar="FOLDER", help="recorded runs")
    parser.add_argument("--copies", type=int, default=1, help="how often to send each run")
    parser.add_argument("--rounds", type=int, default=3, help="the median is shown")
    arguments = parser.parse_args()
    events = interleaved_events(arguments.folders, arguments.copies)
    runs, size = {item.event.run_id for item in events}, sum(len(item.body) for item in events)
    print(f"{len(events):,} events of {len(runs):,} runs, {size / 1e6:.0f} MB")
    rates: defaultdict[str, list[float]] = defaultdict(list)
    expected = None
    broker_clock = {"log.message.timestamp.type": "LogAppendTime"}
    with tempfile.TemporaryDirectory() as folder, Broker(Path(folder), properties=broker_clock) as broker:
        for name in list(CONTENDERS) * arguments.rounds:
            rate, decided = measure(broker.address, CONTENDERS[name], events)
            expected = expected or decided
            if decided != expected:
                sys.exit(f"{name} decided differently")
            rates[name].append(rate)
    for name, seen in rates.items():
        rate, times = statistics.median(seen), statistics.median(seen) / statistics.median(rates[PLAIN])
        print(f"{name:<38}{rate:>8,.0f} events/s ({min(seen):,.0f} to {max(seen):,.0f}) {times:5.1f} times")


if __name__ == "__main__":
    main()
