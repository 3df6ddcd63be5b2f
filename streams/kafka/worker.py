"""The Faust worker: telemetry in; audit entries, decisions and run state out."""

import asyncio
import logging
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Final, cast

import faust
from faust.types import TP, Message
from mode.utils.queues import FlowControlEvent

from decisions.errors import CheckreinError
from decisions.policy import Policy
from streams.kafka.batch import Decider, Outputs, merged
from streams.kafka.cluster import Cluster
from streams.kafka.connection import STATE_TABLE
from streams.kafka.records import partition_of
from streams.kafka.service import Service
from streams.kafka.telemetry import Incoming
from streams.kafka.writer import Writer

BATCH_RECORDS: Final = 128
BATCH_SECONDS: Final = 0.01
UNSETTLED_BATCHES: Final = 32
SETTLE_SECONDS: Final = 0.05
CHECK_SECONDS: Final = 0.5
_YEAR_9999: Final = 253_370_764_800
FAUST_SETTINGS: Final[dict[str, Any]] = {
    "store": "memory://",
    "key_serializer": "raw",  # Faust acknowledges what it cannot decode ahead of what is queued
    "value_serializer": "raw",
    "web_enabled": False,  # it would serve the table to anyone
    "topic_allow_declare": False,
    "topic_disable_leader": True,
    "table_standby_replicas": 0,
    "stream_buffer_maxsize": BATCH_RECORDS,
    "broker_commit_interval": 0.5,
    "broker_heartbeat_interval": 1,
    "broker_session_timeout": 10,  # how long a killed worker keeps its partitions
}

_Event = faust.EventT[Any]


class KeepingFlowControl(FlowControlEvent):
    """Faust resumes a running flow once more as a rebalance ends, which would throw away the records queued by then."""

    def resume(self) -> None:
        if not self.is_active():
            super().resume()


@dataclass
class Totals:
    events: int = 0
    rejects: int = 0


def run_worker(cluster: Cluster, policy: Policy, service: Service) -> Totals:
    """Decide until told to stop. After an error the caller must end the process, which holds unacknowledged work."""

    async def run(datadir: str) -> Totals:
        return await Worker(cluster, policy, service, datadir).run()

    # Not asyncio.run: on an error it would cancel the agent, which Faust answers by starting it again.
    with tempfile.TemporaryDirectory(prefix="checkrein-") as datadir:
        try:
            return asyncio.new_event_loop().run_until_complete(run(datadir))
        finally:
            logging.getLogger("asyncio").disabled = True  # it would list each task that Faust leaves behind


class Worker:
    """Build it on the loop that will run it."""

    def __init__(self, cluster: Cluster, policy: Policy, service: Service, datadir: str) -> None:
        connection = cluster.connection
        topic = cluster.topic(connection.telemetry)
        self._cluster = cluster
        self._service = service
        self._partitions = topic.partitions
        self._totals = Totals()
        self._log_writer = Writer(connection)  # apart, as a producer has one request at a time with a broker
        self._writer = Writer(connection)
        self._arrived: asyncio.Queue[_Event] = asyncio.Queue(BATCH_RECORDS)
        self._logged: asyncio.Queue[tuple[list[_Event], Outputs]] = asyncio.Queue(UNSETTLED_BATCHES)
        self._stages: list[asyncio.Future[None]] = []
        self._app = faust.App(connection.group, datadir=datadir, **connection.for_faust(), **FAUST_SETTINGS)
        self._app.flow_control = KeepingFlowControl()
        self._table: Any = self._app.Table(STATE_TABLE, key_type=bytes, value_type=bytes, partitions=topic.partitions)
        self._decider = Decider(policy, topic, self._table.data)
        self._app.on_partitions_assigned.connect(cast(Any, self._on_assigned))
        self._app.agent(self._app.topic(connection.telemetry, allow_empty=True), name="decide")(self._agent)

    async def run(self) -> Totals:
        await self._log_writer.producer.start()
        await self._writer.producer.start()
        # Not in the agent: Faust would restart it after an error, go on with the next batch and commit past this one.
        self._stages = [asyncio.ensure_future(self._log()), asyncio.ensure_future(self._settle())]
        await self._unless_failed(asyncio.ensure_future(self._serve()))
        await self._unless_failed(asyncio.ensure_future(self._app.stop()))  # finishes the batch in hand, and commits
        for stage in self._stages:
            stage.cancel()
        await self._log_writer.producer.stop()
        await self._writer.producer.stop()
        return self._totals

    async def _unless_failed(self, task: asyncio.Future[None]) -> None:
        done, _ = await asyncio.wait([task, *self._stages], return_when=asyncio.FIRST_COMPLETED)
        for finished in done:
            finished.result()

    async def _serve(self) -> None:
        starting = asyncio.ensure_future(self._app.start())
        while not self._service.stopping.is_set():
            await asyncio.sleep(CHECK_SECONDS)
            if starting.done():
                starting.result()
            if self._app.crash_reason:
                raise CheckreinError(f"the worker failed: {self._app.crash_reason!r}")
            await asyncio.to_thread(self._service.check, self._is_idle)

    def _is_idle(self) -> bool:
        lag = self._cluster.worker_lag()
        self._service.metrics.lag.set(lag)
        return lag == 0

    async def _on_assigned(self, _app: object, assigned: set[TP], **_: object) -> None:
        owned = {each.partition for each in assigned if each.topic == self._cluster.connection.telemetry}
        # Faust keeps rows that were written here after their partition has gone elsewhere.
        for key in [key for key in self._table.data if partition_of(key.decode(), self._partitions) not in owned]:
            del self._table.data[key]
        self._service.say(f"Deciding partitions: {', '.join(map(str, sorted(owned))) or 'none, standing by'}")

    async def _agent(self, stream: Any) -> None:
        # A full queue holds back fetching anyway. Pausing partitions when it is nearly full costs a second each time.
        stream.channel.queue.pressure_high_ratio = 0.5
        stream.enable_acks = False
        async for event in stream.events():
            await self._arrived.put(event)

    async def _log(self) -> None:
        """Decide and write the audit entries, for which a gateway waits. The next batch need not wait for the rest."""
        metrics = self._service.metrics
        while True:
            events = await self._take()
            records = [_incoming(event.message) for event in events]
            outputs = self._decider.decide(records)
            await self._log_writer.deliver(self._cluster.connection.audit, outputs.audit)
            for rows in outputs.rows.values():
                self._table.data.update((row.key, row.value) for row in rows)
            await self._logged.put((events, outputs))
            self._totals.events += outputs.events
            self._totals.rejects += outputs.rejects
            metrics.count(outputs.stored)
            for each in records:
                metrics.latency.observe(max(time.time() - each.received, 0))

    async def _take(self) -> list[_Event]:
        """Take what is queued. Wait for more only while the broker is known to have more."""
        events = [await self._arrived.get()]
        with suppress(TimeoutError):
            async with asyncio.timeout(BATCH_SECONDS):
                while len(events) < BATCH_RECORDS and (self._arrived.qsize() or self._is_behind(events[-1].message)):
                    events.append(await self._arrived.get())
        return events

    def _is_behind(self, last: Message) -> bool:
        return last.offset + 1 < (self._app.monitor.tp_end_offsets.get(last.tp) or 0)

    async def _settle(self) -> None:
        """Finish the batches whose entries are logged. Each write begins when the broker has all of the one before.

        The log came first, so no runtime is told what it lacks. State comes last: after a crash a row is
        either old, and its events give the same entries again, or new, and all that they gave is in Kafka.
        """
        connection = self._cluster.connection
        while True:
            logged = [await self._logged.get(), *(self._logged.get_nowait() for _ in range(self._logged.qsize()))]
            outputs = merged(outputs for _, outputs in logged)
            await self._writer.deliver(connection.decisions, outputs.decisions)
            await self._writer.deliver(connection.telemetry, outputs.forwarded)
            await self._writer.deliver(connection.changelog, outputs.rows)
            for events, _ in logged:
                for event in events:
                    event.ack()
            await asyncio.sleep(SETTLE_SECONDS)  # so that a quick series of events shares these writes


def _incoming(message: Message) -> Incoming:
    # In a topic that someone else created, the time may be the producer's, and so anything.
    received = min(max(message.timestamp or 0.0, 0.0), _YEAR_9999)
    headers = dict(message.headers or ())
    return Incoming(message.topic, message.partition, message.offset, received, headers, message.value or b"")
