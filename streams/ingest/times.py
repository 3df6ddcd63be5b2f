"""Times that cannot be right. One of them would spend a run's budget, or hide what is told of the run later."""

from datetime import UTC, datetime
from functools import cache
from typing import Any, Final

from pydantic import TypeAdapter, ValidationError

from streams.ingest.limits import EARLIEST_YEAR, MAX_SECONDS_AHEAD

_EARLIEST: Final = datetime(EARLIEST_YEAR, 1, 1, tzinfo=UTC).timestamp()


def is_believable(seconds: float, now: float) -> bool:
    return _EARLIEST <= seconds <= now + MAX_SECONDS_AHEAD


def without_far_time(event: Any, now: float) -> Any:
    """Move a far-off `time` to `producer_time`, so that the event counts as one that states none."""
    stated = event.get("time") if isinstance(event, dict) else None
    if not isinstance(stated, str | int | float) or not _is_far(stated, now):
        return event
    return {**event, "time": None, "producer_time": stated}


def _is_far(stated: str | float, now: float) -> bool:
    if not isinstance(stated, str) and is_believable(stated, now):
        return False
    try:
        time = _parser().validate_python(stated)  # as the event's field does, which also takes milliseconds
    except ValidationError:
        return not isinstance(stated, str) or stated.isdigit()  # a misspelled time is for ingest to report
    return not is_believable((time if time.tzinfo else time.replace(tzinfo=UTC)).timestamp(), now)


@cache
def _parser() -> TypeAdapter[datetime]:
    return TypeAdapter(datetime)
