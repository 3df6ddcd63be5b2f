"""Keeping `audit.duckdb` fresh beside the embedded backend."""

import asyncio
import logging
import threading
from typing import Final

from analytics.store import Store
from decisions.errors import CheckreinError

PAUSE_SECONDS: Final = 0.4

_log = logging.getLogger(__name__)


class Publisher:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, name="publisher", daemon=True)

    async def start(self) -> None:
        await asyncio.to_thread(self._store.publish)  # also what a killed gateway had committed
        self._thread.start()

    async def close(self) -> None:
        self._stopping.set()
        await asyncio.to_thread(self._thread.join)
        await asyncio.to_thread(self._store.publish)

    def _run(self) -> None:
        failing = False
        while not self._stopping.wait(PAUSE_SECONDS):
            try:
                self._store.publish()
            except Exception as error:  # events are still durable, so gates go on
                if not failing:
                    explained = isinstance(error, CheckreinError | OSError)
                    _log.error("Reports lag until publishing works again: %s", error, exc_info=not explained)
                failing = True
            else:
                failing = False
