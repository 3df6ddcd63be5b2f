"""The Faust worker: telemetry in; audit entries, decisions and run state out."""

import asyncio
import logging
import tempfile
import time
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Final, NamedTuple, cast

import faust
from aiokafka.errors import KafkaError
from faust.types import TP, Message
from mode.utils.queues import FlowControlEvent

from decisions.errors import CheckreinError
from decisions.policy import Policy
from streams.kafka.batch import Outputs, decide, merged
from streams.kafka.cluster import Cluster
from streams.kafka.connection import CONNECT_SECONDS
from streams.kafka.faust_consumer import Consumer, Transport
from streams.kafka.progress import Progress
from streams.kafka.service import STALL_SECONDS, Service
from streams.kafka.takeover import Owned, Takeover
from streams.kafka.telemetry import Incoming
from streams.kafka.writer import Claim, Writer

BATCH_RECORDS: Final = 128
BATCH_SECONDS: Final = 0.01
UNSETTLED_BATCHES: Final = 32
SETTLE_SECONDS: Final = 0.05
CHECK_SECONDS: Final = 0.5
_LOG_APPEND_TIME: Final = 1
_YEAR_9999: Final = 253_370_764_800
FAUST_SETTINGS: Final[dict[str, Any]] = {
    "key_serializer": "raw",  # Faust acknowledges what it cannot decode ahead of what is queued
    "value_serializer": "raw",
    "web_enabled": False,
    "topic_allow_declare": False,
    "topic_disable_leader": True,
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


class _Logged(NamedTuple):
    events: list[_Event]
    outputs: Outputs
    claims: dict[int, Claim]
    ends: dict[int, int]  # by partition, the offset after the batch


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
    """Build it on the loop that will run it.

    State is not in a Faust table: Faust would read the changelog before the last owner is shut out of it.
    """

    def __init__(self, cluster: Cluster, policy: Policy, service: Service, datadir: str) -> None:
        connection = cluster.connection
        topic = cluster.topic(connection.telemetry)
        self._cluster = cluster
        self._service = service
        self._topic = connection.telemetry
        self._totals = Totals()
        self._log_writer = Writer(connection)  # apart, as a producer has one request at a time with a broker
        self._writer = Writer(connection)
        self._arrived: asyncio.Queue[_Event] = asyncio.Queue(BATCH_RECORDS)
        self._logged: asyncio.Queue[_Logged] = asyncio.Queue(UNSETTLED_BATCHES)
        self._stages: list[asyncio.Future[None]] = []
        self._app = faust.App(connection.group, datadir=datadir, **connection.for_faust(), **FAUST_SETTINGS)
        self._app.flow_control = KeepingFlowControl()
        self._app.transport = Transport(self._app.conf.broker_consumer, self._app)
        self._takeover = Takeover(connection, topic, policy, self._writer)
        self._progress = Progress(connection, topic.partitions)
        self._unfinished: dict[int, range] = {}
        self._generation = 0
        self._app.on_partitions_assigned.connect(cast(Any, self._on_assigned))
        self._app.agent(self._app.topic(connection.telemetry, allow_empty=True), name="decide")(self._agent)

    async def run(self) -> Totals:
        producers, probe = (self._log_writer.producer, self._writer.producer), self._progress.reader
        await asyncio.gather(*(each.start() for each in (*producers, probe, self._takeover)))
        # Not in the agent: Faust would restart it after an error, go on with the next batch and commit past this one.
        self._stages = [asyncio.ensure_future(self._log()), asyncio.ensure_future(self._settle())]
        await self._unless_failed(asyncio.ensure_future(self._serve()))
        await self._unless_failed(asyncio.ensure_future(self._app.stop()))  # finishes the batch in hand, and commits
        for stage in self._stages:
            stage.cancel()
        await self._takeover.stop()
        await asyncio.gather(*(each.stop() for each in (*producers, probe.consumer)))
        return self._totals

    async def _unless_failed(self, task: asyncio.Future[None]) -> None:
        done, _ = await asyncio.wait([task, *self._stages], return_when=asyncio.FIRST_COMPLETED)
        for finished in done:
            finished.result()

    @property
    def _consumer(self) -> Consumer:
        return cast(Consumer, self._app.consumer)

    async def _serve(self) -> None:
        """Go on until told to stop, or raise once this worker cannot do its work."""
        starting, steady = asyncio.ensure_future(self._app.start()), time.monotonic()
        while not self._service.stopping.is_set():
            self._service.still_running()
            await asyncio.sleep(CHECK_SECONDS)
            if starting.done():
                starting.result()
            self._takeover.raise_failure()
            if self._app.crash_reason:
                raise CheckreinError(f"the worker failed: {self._app.crash_reason!r}")
            if not self._consumer.is_alive():
                raise CheckreinError("the worker's consumer thread has died; start the worker again")
            if self._generation and not self._app.rebalancing:
                steady = time.monotonic()
            elif time.monotonic() - max(steady, self._takeover.progressed) > STALL_SECONDS:
                raise CheckreinError(f"the worker could not join its group in {STALL_SECONDS} seconds; start it again")
            await asyncio.to_thread(self._service.check, self._is_idle)
            await self._check_progress()

    def _is_idle(self) -> bool:
        self._cluster.check_none_lost()
        self._unfinished = self._cluster.unfinished()
        lag = sum(map(len, self._unfinished.values()))
        self._service.metrics.lag.set(lag)
        return lag == 0

    async def _check_progress(self) -> None:
        unfinished, self._unfinished = self._unfinished, {}
        if not unfinished:
            return
        own = {number: unfinished[number] for number in self._takeover.numbers}
        with suppress(TimeoutError, KafkaError):  # an outage is for the next check to find
            async with asyncio.timeout(CONNECT_SECONDS):
                for number, end in (await self._progress.passable(own, self._takeover.progressed)).items():
                    self._consumer.settle(TP(self._topic, number), end)

    async def _on_assigned(self, _app: object, assigned: set[TP], **_: object) -> None:
        owned = sorted(each.partition for each in assigned)
        if self._app.consumer_generation_id != self._generation + 1:  # others may have had them in between
            self._takeover.hold(())
        self._generation = self._app.consumer_generation_id
        self._takeover.hold(owned)
        self._service.say(f"Deciding partitions: {', '.join(map(str, owned)) or 'none, standing by'}")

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
            records: defaultdict[int, list[Incoming]] = defaultdict(list)
            for event in events:
                records[event.message.partition].append(_incoming(event.message))
            held = {number: owned for number in records if (owned := await self._takeover.owned(number))}
            outputs, claims = Outputs(), {number: owned.claim for number, owned in held.items()}
            for number, owned in held.items():
                decide(owned.partition, records[number], outputs)
            await self._log_writer.deliver(self._cluster.connection.audit, outputs.audit, claims)
            ends = {number: records[number][-1].offset + 1 for number in held}
            await self._logged.put(_Logged(events, outputs, claims, ends))
            self._totals.events += outputs.events
            self._totals.rejects += outputs.rejects
            metrics.count(outputs.stored)
            for own in records.values():
                for each in own:
                    metrics.latency.observe(max(time.time() - each.received, 0))
            for owned in held.values():
                await self._sweep(owned)

    async def _sweep(self, owned: Owned) -> None:
        number = owned.partition.number
        if rows := owned.partition.sweep():
            await self._logged.join()
            await self._writer.deliver(self._cluster.connection.changelog, {number: rows}, {number: owned.claim})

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
            outputs = merged(batch.outputs for batch in logged)
            # Of two claims to a partition the older is used, as rows made under it must not pass under the newer.
            claims = {number: claim for batch in reversed(logged) for number, claim in batch.claims.items()}
            await self._writer.deliver(connection.decisions, outputs.decisions)
            await self._writer.deliver(connection.telemetry, outputs.forwarded)
            await self._writer.deliver(connection.changelog, outputs.rows, claims)
            for batch in logged:
                for number, end in batch.ends.items():
                    self._consumer.settle(TP(self._topic, number), end)
                for event in batch.events:
                    event.ack()
                self._logged.task_done()
            await asyncio.sleep(SETTLE_SECONDS)  # so that a quick series of events shares these writes


def _incoming(message: Message) -> Incoming:
    # In a topic that someone else created, the time may be the producer's, and so anything.
    received = min(max(message.timestamp or 0.0, 0.0), _YEAR_9999)
    headers = dict(message.headers or ())
    stamped = message.timestamp_type == _LOG_APPEND_TIME
    return Incoming(message.topic, message.partition, message.offset, received, headers, message.value or b"", stamped)
