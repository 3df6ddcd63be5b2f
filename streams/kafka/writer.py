"""Writing records from an event loop."""

import asyncio
from collections.abc import Iterator, Mapping
from typing import Final

from aiokafka import AIOKafkaProducer
from aiokafka.producer.message_accumulator import BatchBuilder

from decisions.errors import CheckreinError
from streams.kafka.connection import OUTAGE_SECONDS, Connection
from streams.kafka.records import MAX_RECORD_BYTES, Record

_BATCH_BYTES: Final = 900_000  # within Kafka's default limit, for topics that someone else created


class Writer:
    """Has its own producer: Faust's is not idempotent, only logs a failed delivery, and is slow for each record."""

    def __init__(self, connection: Connection) -> None:
        self.producer = AIOKafkaProducer(
            **connection.for_aiokafka(),
            enable_idempotence=True,
            max_batch_size=_BATCH_BYTES,
            max_request_size=MAX_RECORD_BYTES,
        )

    async def deliver(self, topic: str, records: Mapping[int, list[Record]]) -> None:
        """Write each partition's records in order, and return when the broker has them all."""
        if not records:
            return
        try:
            async with asyncio.timeout(OUTAGE_SECONDS):  # an idempotent producer would retry for ever
                writes = [self._deliver_to(topic, partition, own) for partition, own in records.items()]
                await (writes[0] if len(writes) == 1 else asyncio.gather(*writes))  # a lone event needs no task
        except TimeoutError:
            raise CheckreinError(f"Kafka took no write to {topic} for {OUTAGE_SECONDS} seconds") from None

    async def _deliver_to(self, topic: str, partition: int, records: list[Record]) -> None:
        for batch in self._batches(records):
            delivery = await self.producer.send_batch(batch, topic, partition=partition)
            await delivery

    def _batches(self, records: list[Record]) -> Iterator[BatchBuilder]:
        batch = self.producer.create_batch()
        for key, value, headers in records:
            # An empty batch takes a record of any size.
            while batch.append(timestamp=None, key=key, value=value, headers=list(headers)) is None:
                yield batch
                batch = self.producer.create_batch()
        if records:
            yield batch
