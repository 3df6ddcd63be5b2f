"""What the worker and the sink share as long-running processes: when to stop, and signs of life."""

import signal
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from threading import Event
from typing import Final

from kafka.errors import KafkaError

from decisions.errors import CheckreinError
from streams.kafka.connection import OUTAGE_SECONDS
from streams.metrics import Metrics

QUIET_CHECK_SECONDS: Final = 3  # a check is several requests, which live events would wait behind


@dataclass
class Service:
    say: Callable[[str], None]  # tells the operator
    until_idle: bool = False
    heartbeat: Path | None = None
    metrics: Metrics = field(default_factory=Metrics)
    stopping: Event = field(default_factory=Event)
    _answered: float = field(default_factory=time.monotonic, init=False)
    _next_check: float = field(default=0, init=False)

    @contextmanager
    def stopped_by_signals(self) -> Iterator[None]:
        """Have SIGTERM and Ctrl-C ask for a stop, so that the batch in hand is finished."""
        numbers = (signal.SIGTERM, signal.SIGINT)
        before = [signal.signal(number, lambda *_: self.stopping.set()) for number in numbers]
        try:
            yield
        finally:
            for number, handler in zip(numbers, before, strict=True):
                signal.signal(number, handler)

    def check(self, is_idle: Callable[[], bool]) -> None:
        """Ask the broker whether work is left. An answer is a sign of life; a long silence ends the process."""
        if time.monotonic() < self._next_check:
            return
        try:
            idle = is_idle()
        except KafkaError as error:
            if time.monotonic() - self._answered > OUTAGE_SECONDS:
                raise CheckreinError(f"Kafka has not answered for {OUTAGE_SECONDS} seconds: {error}") from error
            return
        self._answered = time.monotonic()
        self._next_check = 0 if self.until_idle else self._answered + QUIET_CHECK_SECONDS
        if self.heartbeat:
            self.heartbeat.touch()
        if idle and self.until_idle:
            self.stopping.set()
