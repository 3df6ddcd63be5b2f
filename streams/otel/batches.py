"""From one exported batch to ingested events, each run's in the order in which they happened."""

from collections import defaultdict
from collections.abc import Iterator
from threading import Lock
from typing import Final, NamedTuple

from decisions.derived import Export
from decisions.digests import digest
from decisions.entries import RejectEntry
from decisions.policy import Policy
from streams.formats.fields import dig, string
from streams.formats.reader import Json
from streams.formats.spans import Span
from streams.formats.traces import attributes_of, decoded_span
from streams.ingest import Ingested, Rejected, ingest, reject
from streams.ingest.body import encode_event
from streams.otel import claude_code
from streams.otel.told import Told
from streams.otel.traces import OpenTraces
from streams.otel.wire import Signal, items_in

MOST_ITEMS: Final = 50_000
_ITEM_NAMES: Final = {"traces": "span", "logs": "log record"}


class TooMany(Rejected):
    """A batch holds more than `MOST_ITEMS`."""


class Batch(NamedTuple):
    events: list[Ingested]
    rejects: list[RejectEntry]  # one for each span or log record that was refused

    @property
    def inputs(self) -> list[Ingested | RejectEntry]:
        return [*self.events, *self.rejects]


class Translator:
    def __init__(self, policy: Policy) -> None:
        self._policy = policy
        self._traces = OpenTraces()
        self._lock = Lock()

    def translate(self, signal: Signal, request: Json, source: str, received: float) -> Batch:
        """Raises `Rejected` if the batch is unusable as a whole."""
        items = items_in(signal, request)
        if len(items) > MOST_ITEMS:
            raise TooMany(f"the batch has more than {MOST_ITEMS:,} {_ITEM_NAMES[signal]}s; lower the batch size")
        told, faults = self._read(signal, items)
        events = []
        for one, export in _by_run(told):
            try:
                event = ingest(one.event, self._policy, fallback_id="", arrival=received).event
            except Rejected as rejected:
                faults.setdefault(one.item, str(rejected))
            else:
                event.derived.export = export
                events.append(Ingested(event, encode_event(event)))
        rejects = [
            reject(source, f"{_ITEM_NAMES[signal]} {item + 1}", reason, string(items[item][0], "name"), received)
            for item, reason in sorted(faults.items())
        ]
        return Batch(events, rejects)

    def _read(self, signal: Signal, items: list[tuple[Json, Json]]) -> tuple[list[Told], dict[int, str]]:
        spans: list[tuple[int, Span]] = []
        told: list[Told] = []
        faults = {}
        resources: dict[int, Json] = {}  # decoded once, however many items share one
        for item, (encoded, resource) in enumerate(items):
            try:
                if id(resource) not in resources:
                    resources[id(resource)] = attributes_of(dig(resource, "attributes"))
                if signal == "traces":
                    spans.append((item, decoded_span(encoded, {"attributes": resources[id(resource)]})))
                else:
                    told += list(claude_code.events_in(encoded, resources[id(resource)], item))
            except (ValueError, TypeError, OverflowError, RecursionError) as error:
                faults[item] = f"cannot be read: {str(error)[:200]}"
        with self._lock:
            return [*told, *self._traces.events(spans)], faults


def _by_run(told: list[Told]) -> Iterator[tuple[Told, Export]]:
    runs: defaultdict[str, dict[str, Told]] = defaultdict(dict)
    for one in told:
        runs[one.event["run_id"]].setdefault(one.event["id"], one)
    for events in runs.values():
        batch = digest(*events)
        for position, one in enumerate(events.values()):
            yield one, Export(batch=batch, position=position, began=one.began)
