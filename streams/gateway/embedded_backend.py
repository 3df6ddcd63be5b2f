"""The backend without a broker: it decides and stores in this process."""

import asyncio
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from analytics.store import Store
from decisions.entries import EventEntry
from decisions.policy import Policy
from decisions.state import RunState, load_state
from streams.embedded import Input, decide_batch
from streams.ingest import Ingested


class EmbeddedBackend:
    def __init__(self, folder: Path, policy: Policy) -> None:
        self._store = Store(folder)
        self._policy = policy

    async def start(self, on_entry: Callable[[EventEntry], None]) -> None:
        self._on_entry = on_entry
        await asyncio.to_thread(self._store.publish)
        self._publisher = asyncio.create_task(self._publish())

    async def close(self) -> None:
        self._publisher.cancel()
        await asyncio.to_thread(self._store.publish)
        self._store.close()

    async def submit(self, inputs: Sequence[Input]) -> list[bytes | None]:
        import msgspec

        decided = {}
        for entry in decide_batch(self._store, self._policy, inputs, time.time()):
            if isinstance(entry, EventEntry):
                self._on_entry(entry)
                decided[entry.run_id, msgspec.json.decode(entry.event)["id"]] = bytes(entry.decision) or None
        return [decided.get((i.event.run_id, i.event.id)) if isinstance(i, Ingested) else None for i in inputs]

    async def state(self, run_id: str) -> RunState | None:
        with self._store.transaction() as transaction:
            stored = transaction.load_states([run_id])
        return load_state(stored[run_id]) if stored else None

    def trouble(self) -> str | None:
        return None

    async def _publish(self) -> None:
        while True:
            await asyncio.sleep(0.5)
            await asyncio.to_thread(self._store.publish)
