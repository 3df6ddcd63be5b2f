"""The Faust worker: telemetry in; audit entries, decisions and run state out."""

import asyncio
import logging
import tempfile
from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass
from typing import Any, Final, cast

import faust
from faust.types import TP, Message
from mode.utils.queues import FlowControlEvent

from decisions.errors import CheckreinError
from decisions.policy import Policy
from streams.kafka.batch import Decider
from streams.kafka.cluster import Cluster
from streams.kafka.connection import STATE_TABLE
from streams.kafka.records import partition_of
from streams.kafka.service import Service
from streams.kafka.telemetry import Incoming
from streams.kafka.writer import Writer

BATCH_RECORDS: Final = 128
BATCH_SECONDS: Final = 0.01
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
        self._writer = Writer(connection)
        self._failure: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self._app = faust.App(connection.group, datadir=datadir, **connection.for_faust(), **FAUST_SETTINGS)
        self._app.flow_control = KeepingFlowControl()
        self._table: Any = self._app.Table(STATE_TABLE, key_type=bytes, value_type=bytes, partitions=topic.partitions)
        self._decider = Decider(policy, topic, self._table.data)
        self._app.on_partitions_assigned.connect(cast(Any, self._on_assigned))
        self._app.agent(self._app.topic(connection.telemetry, allow_empty=True), name="decide")(self._agent)

    async def run(self) -> Totals:
        await self._writer.producer.start()
        await self._unless_failed(asyncio.ensure_future(self._serve()))
        await self._unless_failed(asyncio.ensure_future(self._app.stop()))  # finishes the batch in hand, and commits
        await self._writer.producer.stop()
        return self._totals

    async def _unless_failed(self, task: asyncio.Future[None]) -> None:
        done, _ = await asyncio.wait([task, self._failure], return_when=asyncio.FIRST_COMPLETED)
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
            await asyncio.to_thread(self._service.check, lambda: self._cluster.worker_lag() == 0)

    async def _on_assigned(self, _app: object, assigned: set[TP], **_: object) -> None:
        owned = {each.partition for each in assigned if each.topic == self._cluster.connection.telemetry}
        # Faust keeps rows that were written here after their partition has gone elsewhere.
        for key in [key for key in self._table.data if partition_of(key.decode(), self._partitions) not in owned]:
            del self._table.data[key]
        self._service.say(f"Deciding partitions: {', '.join(map(str, sorted(owned))) or 'none, standing by'}")

    async def _agent(self, stream: Any) -> None:
        # A full queue holds back fetching anyway. Pausing partitions when it is nearly full costs a second each time.
        stream.channel.queue.pressure_high_ratio = 0.5
        try:
            batches = cast(AsyncIterator[Sequence[faust.EventT[Any]]], stream.noack_take(BATCH_RECORDS, BATCH_SECONDS))
            async for events in batches:
                await self._process([event.message for event in events])
                for event in events:
                    await stream.ack(event)
        except Exception as error:
            # Faust would restart the agent, which would go on with the next batch and commit past this one.
            self._failure.set_exception(error)
            await asyncio.Event().wait()

    async def _process(self, messages: list[Message]) -> None:
        outputs = self._decider.decide([_incoming(message) for message in messages])
        await self._writer.write(outputs)
        for rows in outputs.rows.values():
            self._table.data.update((row.key, row.value) for row in rows)
        self._totals.events += outputs.events
        self._totals.rejects += outputs.rejects


def _incoming(message: Message) -> Incoming:
    # In a topic that someone else created, the time may be the producer's, and so anything.
    received = min(max(message.timestamp or 0.0, 0.0), _YEAR_9999)
    headers = dict(message.headers or ())
    return Incoming(message.topic, message.partition, message.offset, received, headers, message.value or b"")
