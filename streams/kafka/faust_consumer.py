"""Faust's consumer, changed to hand on records in bundles, to read committed transactions only, and to commit what
the worker says is settled."""

from typing import Any, Final

from aiokafka import ConsumerRecord
from faust.transport.drivers import aiokafka as driver
from faust.types import TP, ConsumerMessage
from mode.threads import WorkerThread

BUNDLE_RECORDS: Final = 2048


class Bundle(ConsumerMessage):
    """Records that were fetched together from one partition. Faust spends more on a message than we do on an event."""

    def __init__(self, tp: TP, records: list[ConsumerRecord], generation: int) -> None:
        super().__init__(*tp, records[-1].offset, 0, 0, None, None, b"", None, tp=tp, generation_id=generation)
        self.records = records


class _Daemon(WorkerThread):
    """A thread that is stuck in a rebalance must not keep a finished worker alive."""

    def start(self) -> None:
        self.daemon = True
        super().start()


class _Thread(driver.AIOKafkaConsumerThread):
    Worker = _Daemon

    def _create_worker_consumer(self, transport: driver.Transport) -> Any:
        consumer = super()._create_worker_consumer(transport)
        consumer._isolation_level = "read_committed"  # Faust offers it only with transactions of its own
        return consumer


class Consumer(driver.Consumer):
    """Faust's own count of acknowledgements stops for good at some of the gaps that transactions leave."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._settled: dict[TP, int] = {}

    def settle(self, partition: TP, end: int) -> None:
        """Have the next commit pass every record before this offset."""
        self._settled[partition] = max(end, self._settled.get(partition, 0))
        self._acked.setdefault(partition, [])  # only these partitions are looked at

    def is_alive(self) -> bool:
        thread = self._thread._thread
        return thread is None or thread.is_alive()

    def _new_consumer_thread(self) -> _Thread:
        return _Thread(self, loop=self.loop, beacon=self.beacon)

    async def _getmany(self, active_partitions: set[TP] | None, timeout: float) -> dict[TP, list[Any]]:
        fetched = await super()._getmany(active_partitions, timeout)
        return {
            tp: [records[first : first + BUNDLE_RECORDS] for first in range(0, len(records), BUNDLE_RECORDS)]
            for tp, records in fetched.items()
        }

    def _to_message(self, tp: TP, record: Any) -> Bundle:
        return Bundle(tp, record, self.app.consumer_generation_id)

    def _new_offset(self, tp: TP) -> int | None:
        self._acked[tp].clear()
        self._acked_index[tp].clear()
        return self._settled.get(tp)

    async def _add_gap(self, tp: TP, offset_from: int, offset_to: int) -> None:
        """Gaps need no bookkeeping here."""


class Transport(driver.Transport):
    Consumer = Consumer
