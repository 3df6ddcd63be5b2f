"""Input that cannot be accepted."""

from typing import Final

from decisions.entries import RejectEntry, reject_entry
from streams.ingest.texts import screen

_EXCERPT_CHARS: Final = 300
_SCREENED_CHARS: Final = 10_000  # far past the excerpt's end, so that screening sees whole what the excerpt cuts


class Rejected(Exception):
    """One event cannot be accepted. The message says why and what to do."""

    def __init__(self, reason: str) -> None:
        super().__init__(screen(reason))


def reject(source: str, position: str | None, reason: str, text: str, received: float) -> RejectEntry:
    """Make the entry for a refused input, with the start of its text as the excerpt."""
    excerpt = screen(text[:_SCREENED_CHARS])[:_EXCERPT_CHARS]
    return reject_entry(screen(source), position, screen(reason), excerpt, received)
