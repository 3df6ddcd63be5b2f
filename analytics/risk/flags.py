"""Which of the risky files are flagged. Each flag stops runs, so by default they are few."""

import math
from collections.abc import Mapping, Sequence
from typing import Final, NamedTuple

_MOST_FILES: Final = 20
_RECENT_COMMITS: Final = 200
_MOST_STOPPED: Final = 20  # of those


class Flags(NamedTuple):
    paths: set[str]
    too_busy: list[str]
    recent: int  # how many of the latest commits were looked at
    stopped: int  # and how many of them changed a flagged file


def choose_flags(candidates: Sequence[str], changes: Mapping[str, Sequence[int]], most: int | None) -> Flags:
    """Flag the first `most` candidates, or by default up to one file in a hundred, if few commits touch them."""
    recent = set(sorted(set().union(*changes.values()))[-_RECENT_COMMITS:])
    paths, too_busy, stopped = set(), [], set[int]()
    for path in candidates[: min(_MOST_FILES, math.ceil(len(changes) / 100)) if most is None else most]:
        with_it = stopped | recent.intersection(changes[path])
        if most is None and len(with_it) > _MOST_STOPPED:
            too_busy.append(path)
        else:
            paths.add(path)
            stopped = with_it
    return Flags(paths, too_busy, len(recent), len(stopped))
