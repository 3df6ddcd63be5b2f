"""The formats of recorded runs, and how a file's format is found from its content."""

from collections.abc import Sequence
from typing import Final

from streams.formats.atif import AtifReader
from streams.formats.claude_code import ClaudeCodeReader
from streams.formats.codex import CodexReader
from streams.formats.mini_swe_agent import MiniSweAgentReader
from streams.formats.native import NativeReader
from streams.formats.reader import Reader
from streams.formats.swe_agent import SweAgentReader
from streams.formats.traces import TraceReader
from streams.ingest.records import Record

HEAD_RECORDS: Final = 32
FORMAT_NAMES: Final = "Checkrein events, Claude Code, Codex, mini-swe-agent, SWE-agent, ATIF and OpenTelemetry traces"

_READERS: Final[tuple[type[Reader], ...]] = (
    NativeReader,
    ClaudeCodeReader,
    CodexReader,
    MiniSweAgentReader,
    SweAgentReader,
    AtifReader,
    TraceReader,
)
_TELLING_KEYS: Final = ("run_id", "sessionId", "trajectory", "exit_status", "mini_version", "resourceSpans", "step_id")


def reader_for(name: str, head: Sequence[Record]) -> Reader | None:
    """Choose the reader by the first record that shows a format."""
    objects = (record.value for record in head if isinstance(record.value, dict))
    return next((reader(name, head) for value in objects for reader in _READERS if reader.recognises(value)), None)


def is_damaged_run(record: Record) -> bool:
    """Whether this is unreadable JSON that still has the keys of a recorded run."""
    opens_object = record.text.lstrip("[ \n").startswith("{")
    return bool(record.fault) and opens_object and any(f'"{key}":' in record.text for key in _TELLING_KEYS)
