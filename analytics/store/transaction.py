"""What a writer can do in one atomic, durable step."""

import logging
import sqlite3
from collections.abc import Iterable, Mapping, Sequence

import msgspec

from analytics.store import journal
from decisions.entries import (
    ENTRY_VERSION,
    Entry,
    EventEntry,
    PolicyEntry,
    RejectEntry,
    decode_entry,
    encode_entry,
    reject_entry,
)
from decisions.errors import CheckreinError

_log = logging.getLogger(__name__)

_Life = tuple[str, str]
_CURRENT_EVENT = (
    b'{"kind":"event","v":%d,' % ENTRY_VERSION
)  # how nearly every line starts, which saves parsing it twice


class NewerEntryError(CheckreinError):
    """An entry was written by a later release. It is sound, so it must not be skipped."""


class MalformedEntryError(CheckreinError):
    """A line is no audit entry."""


class _Versioned(msgspec.Struct):
    v: int


class Transaction:
    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database

    def append(self, lines: Sequence[bytes]) -> list[Entry]:
        """Store the entries that are new, and return them. If a line cannot be read, none is stored."""
        entries = [_decode(line) for line in lines]
        heads: dict[_Life, EventEntry] = {}
        new_entries: list[Entry] = []
        new_lines: list[bytes] = []
        for line, entry in zip(lines, entries, strict=True):
            if self._admit_event(entry, heads, new_lines) if isinstance(entry, EventEntry) else self._admit(entry):
                new_entries.append(entry)
                new_lines.append(line)
        journal.append(self._database, new_lines)
        self._database.executemany(
            "INSERT OR REPLACE INTO lives VALUES (?, ?, ?, ?)",
            [(*life, head.seq, head.hash) for life, head in heads.items()],
        )
        return new_entries

    def load_states(self, run_ids: Iterable[str]) -> dict[str, bytes]:
        """Give the saved state of each of these runs that has one."""
        query = "SELECT run_id, state FROM states WHERE run_id = ?"
        return dict(row for run_id in run_ids for row in self._database.execute(query, (run_id,)))

    def save_states(self, states: Mapping[str, bytes], received: float) -> None:
        self._database.executemany(
            "INSERT INTO states VALUES (?, ?, ?)"
            " ON CONFLICT (run_id) DO UPDATE SET received = excluded.received, state = excluded.state",
            [(run_id, received, state) for run_id, state in states.items()],
        )

    def set_offsets(self, offsets: Mapping[str, int]) -> None:
        self._database.executemany("INSERT OR REPLACE INTO offsets VALUES (?, ?)", offsets.items())

    def _admit(self, entry: Entry) -> bool:
        if isinstance(entry, RejectEntry):
            return self._database.execute("INSERT OR IGNORE INTO rejects VALUES (?)", (entry.id,)).rowcount > 0
        if isinstance(entry, PolicyEntry):
            row = (entry.policy_version, bytes(entry.policy))
            return self._database.execute("INSERT OR IGNORE INTO policies VALUES (?, ?)", row).rowcount > 0
        return False

    def _admit_event(self, entry: EventEntry, heads: dict[_Life, EventEntry], new_lines: list[bytes]) -> bool:
        life = (entry.run_id, entry.life)
        last_seq = heads[life].seq if life in heads else self._stored_seq(life)
        if entry.seq <= last_seq:
            return self._fill_gap(life, entry.seq)
        if entry.seq > last_seq + 1:
            new_lines.append(encode_entry(self._open_gap(entry, last_seq + 1)))
        heads[life] = entry
        return True

    def _stored_seq(self, life: _Life) -> int:
        row = self._database.execute("SELECT seq FROM lives WHERE run_id = ? AND life = ?", life).fetchone()
        return int(row[0]) if row else 0

    def _open_gap(self, entry: EventEntry, first_missing: int) -> RejectEntry:
        """Note the entries that this one skipped, so that they are still taken if they come late."""
        self._add_gaps((entry.run_id, entry.life), (first_missing, entry.seq - 1))
        reason = f"entries {first_missing} to {entry.seq - 1} had not arrived when entry {entry.seq} was stored"
        _log.warning("The audit log of run %r has a gap: %s", entry.run_id, reason)
        return reject_entry("audit log", f"run {entry.run_id}, life {entry.life}", reason, "", entry.received)

    def _fill_gap(self, life: _Life, seq: int) -> bool:
        filled = self._database.execute(
            "DELETE FROM gaps WHERE run_id = ? AND life = ? AND ? BETWEEN first_seq AND last_seq"
            " RETURNING first_seq, last_seq",
            (*life, seq),
        ).fetchall()
        for first, last in filled:
            self._add_gaps(life, (first, seq - 1), (seq + 1, last))
        return bool(filled)

    def _add_gaps(self, life: _Life, *ranges: tuple[int, int]) -> None:
        rows = [(*life, first, last) for first, last in ranges if first <= last]
        self._database.executemany("INSERT INTO gaps VALUES (?, ?, ?, ?)", rows)


def _decode(line: bytes) -> Entry:
    try:
        # One line that DuckDB cannot split or read would stop all sealing, and msgspec lets both faults pass.
        line.decode()
        if b"\n" in line or b"\r" in line:
            raise ValueError("it holds a line break")
        _refuse_newer(line)
        return decode_entry(line)
    except (ValueError, RecursionError, msgspec.DecodeError) as error:
        raise MalformedEntryError(f"not an audit entry ({error}): {line[:80]!r}") from None


def _refuse_newer(line: bytes) -> None:
    if line.startswith(_CURRENT_EVENT):
        return
    version = msgspec.json.decode(line, type=_Versioned).v
    if version > ENTRY_VERSION:
        raise NewerEntryError(
            f"an audit entry has version {version}, and this release reads up to {ENTRY_VERSION}; upgrade Checkrein"
        )
