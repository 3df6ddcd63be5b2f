"""Failure signatures: equal across runs, machines and times, and different between causes."""

import re
from typing import NamedTuple

import xxhash

_VOLATILE = re.compile(r"\d{4}-\d\d-\d\dT[\d:.]+Z?|pid \d+|0x[0-9a-f]+|\b\d{1,9}\.\d{1,9}s|/tmp/[\w.-]+")
_COUNT = re.compile(r"\b(\d{1,9}) (?:failed|errors?)\b")


class Failure(NamedTuple):
    signature: str
    cause: str


def name_failure(text: str, exit_code: int | None = None) -> Failure:
    """Find the cause in the output or message of something that failed."""
    lines = text.strip().splitlines() or [f"exit code {exit_code}"]
    cause = next((line for line in reversed(lines) if "error" in line.lower()), lines[-1])[:200]
    return Failure(result_digest(cause), cause)


def shows_failure(text: str) -> bool:
    """Whether the output of something that was executed plainly shows a failure."""
    return "Traceback (most recent call last)" in text or bool(count_failing(text))


def count_failing(text: str) -> int | None:
    """How many failing tests or errors a check's summary counts."""
    counts = _COUNT.findall(text[-500:])
    return sum(map(int, counts)) if counts else None


def result_digest(text: str) -> str:
    """A digest of an output without what always changes."""
    return xxhash.xxh3_64_hexdigest(_VOLATILE.sub("", text).encode(errors="replace"))
