"""Deciding a batch of telemetry records. Nothing is written here: the result is what there is to write."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Final

from decisions.entries import EventEntry, RejectEntry, encode_entry
from decisions.ledger import Recorded, policy_entry, record
from decisions.policy import Policy
from decisions.state import RunState, dump_state, load_state
from streams.ingest import Ingested
from streams.kafka.cluster import Topic
from streams.kafka.records import CONTENT, INGESTED, ORIGIN, Record, event_position, packs, partition_of
from streams.kafka.rows import Position, Row, dump_row, load_row
from streams.kafka.telemetry import Incoming, read_record

_DAY_SECONDS: Final = 24 * 3600
_NOTHING_READ: Final = (-1, 0)

ByPartition = defaultdict[int, list[Record]]


@dataclass
class Outputs:
    audit: ByPartition = field(default_factory=lambda: defaultdict(list))
    forwarded: ByPartition = field(default_factory=lambda: defaultdict(list))
    decisions: ByPartition = field(default_factory=lambda: defaultdict(list))
    rows: ByPartition = field(default_factory=lambda: defaultdict(list))
    stored: list[EventEntry | RejectEntry] = field(default_factory=list)  # what `audit` adds to the store

    @property
    def rejects(self) -> int:
        return sum(isinstance(entry, RejectEntry) for entry in self.stored)

    @property
    def events(self) -> int:
        return len(self.stored) - self.rejects


def merged(batches: Iterable[Outputs]) -> Outputs:
    """Join what these batches have left to write once they are logged. Of a run's rows only the last is needed."""
    joined = Outputs()
    rows: defaultdict[int, dict[bytes | None, Record]] = defaultdict(dict)
    for outputs in batches:
        for partition, records in outputs.decisions.items():
            joined.decisions[partition] += records
        for partition, records in outputs.forwarded.items():
            joined.forwarded[partition] += records
        for partition, records in outputs.rows.items():
            rows[partition].update((row.key, row) for row in records)
    joined.rows.update((partition, list(newest.values())) for partition, newest in rows.items())
    return joined


class _Run:
    """A working copy of one row. Between batches a run is only bytes."""

    def __init__(self, stored: bytes | None, topic_id: str) -> None:
        self._row = load_row(stored) if stored else Row(topic_id, {}, dump_state(RunState()))
        if self._row.topic_id != topic_id:
            self._row = Row(topic_id, {}, self._row.state)
        self._state = load_state(self._row.state)
        self._applied: list[tuple[Ingested, float]] = []
        self.changed = False

    def advance(self, partition: int, position: Position) -> bool:
        """Move on to this position, unless the state has been there: Kafka delivers again after a crash."""
        if position <= self._row.positions.get(partition, _NOTHING_READ):
            return False
        self._row.positions[partition] = position
        self.changed = True
        return True

    def apply(self, item: Ingested, policy: Policy, received: float) -> Recorded:
        """Decide an event. If the rules fail on it, the state is as it was before."""
        try:
            recorded = record(self._state, item.event, item.body, policy, received)
        except Exception:
            self._state = load_state(self._row.state)
            for earlier, arrival in self._applied:
                record(self._state, earlier.event, earlier.body, policy, arrival)
            raise
        self._applied.append((item, received))
        return recorded

    def dump(self) -> bytes:
        return dump_row(Row(self._row.topic_id, self._row.positions, dump_state(self._state)))


class Decider:
    def __init__(self, policy: Policy, topic: Topic, table: Mapping[bytes, bytes]) -> None:
        self._policy = policy
        self._policy_line = encode_entry(policy_entry(policy))
        self._topic = topic
        self._table = table
        self._policy_written: dict[int, float] = {}

    def decide(self, records: list[Incoming]) -> Outputs:
        outputs = Outputs()
        by_partition: defaultdict[int, list[Incoming]] = defaultdict(list)
        for incoming in records:
            by_partition[incoming.partition].append(incoming)
        for partition, own in by_partition.items():
            batch = _PartitionBatch(self._policy, self._topic, self._table, partition, outputs)
            for incoming in own:
                batch.add(incoming)
            batch.finish(self._policy_if_due(partition, own[-1].received))
        return outputs

    def _policy_if_due(self, partition: int, received: float) -> list[bytes]:
        """The policy leads a partition's entries, and again each day because retention removes old copies."""
        day = received // _DAY_SECONDS
        if self._policy_written.get(partition) == day:
            return []
        self._policy_written[partition] = day
        return [self._policy_line]


class _PartitionBatch:
    def __init__(
        self, policy: Policy, topic: Topic, table: Mapping[bytes, bytes], partition: int, outputs: Outputs
    ) -> None:
        self._policy = policy
        self._topic = topic
        self._table = table
        self._partition = partition
        self._outputs = outputs
        self._runs: dict[str, _Run] = {}
        self._entries: list[bytes] = []

    def add(self, incoming: Incoming) -> None:
        origin, offset, line = incoming.origin
        strays: defaultdict[int, list[Ingested]] = defaultdict(list)
        for item in self._read(incoming):
            if isinstance(item, RejectEntry):
                self._reject(item)
            elif (home := partition_of(item.event.run_id, self._topic.partitions)) != self._partition:
                strays[home].append(item)
            elif (run := self._run(item.event.run_id)).advance(origin, (offset, line)):
                self._decide(run, item, incoming)
            line += 1
        for home, items in strays.items():
            self._forward(incoming, home, items)

    def finish(self, leading: list[bytes]) -> None:
        self._outputs.audit[self._partition] = [Record(None, value) for _, value in packs(leading + self._entries)]
        self._outputs.rows[self._partition] = [
            Record(run_id.encode(), run.dump()) for run_id, run in self._runs.items() if run.changed
        ]

    def _read(self, incoming: Incoming) -> list[Ingested | RejectEntry]:
        try:
            return list(read_record(incoming, self._topic.id, self._policy))
        except Exception as error:  # exiting would meet the same record again, for ever
            return [incoming.reject(None, f"ingest failed on this record: {type(error).__name__}")]

    def _run(self, run_id: str) -> _Run:
        run = self._runs.get(run_id)
        if run is None:
            run = self._runs[run_id] = _Run(self._table.get(run_id.encode()), self._topic.id)
        return run

    def _decide(self, run: _Run, item: Ingested, incoming: Incoming) -> None:
        try:
            entry, line, decision = run.apply(item, self._policy, incoming.received)
        except Exception as error:  # as in _read
            self._reject(
                incoming.reject(event_position(item.event.id), f"the rules failed on it: {type(error).__name__}")
            )
            return
        self._entries.append(line)
        if isinstance(entry, EventEntry):
            self._outputs.stored.append(entry)
            if decision is not None and decision.enforced:
                self._outputs.decisions[self._partition].append(Record(entry.run_id.encode(), bytes(entry.decision)))

    def _reject(self, reject: RejectEntry) -> None:
        self._entries.append(encode_entry(reject))
        self._outputs.stored.append(reject)

    def _forward(self, incoming: Incoming, home: int, items: list[Ingested]) -> None:
        """Send events on to their run's partition. Their origin lets the run know them if they are sent twice."""
        for first, value in packs(item.body for item in items):
            origin = f"{incoming.partition}:{incoming.offset}:{first}".encode()
            headers = ((CONTENT, INGESTED), (ORIGIN, origin))
            self._outputs.forwarded[home].append(Record(items[first].event.run_id.encode(), value, headers))
