"""Failure signatures: equal across runs, machines and times, and different between causes."""

from typing import NamedTuple


class Failure(NamedTuple):
    signature: str
    cause: str


def name_failure(text: str, exit_code: int | None = None) -> Failure:
    """Find the cause in the output or message of something that failed."""
    raise NotImplementedError
