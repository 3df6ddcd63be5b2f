"""What an explanation holds. Every text in it may be telemetry."""

from datetime import datetime
from typing import Any, Literal

from msgspec import Struct


class Moment(Struct, tag_field="kind", tag="event"):
    """One event of the timeline, with its decision if it got one."""

    seq: int
    event_id: str
    type: str
    time: datetime | None
    step: int
    agent_id: str | None
    effort: str  # as decided, after the event
    summary: str
    text: str | None  # the output, message or answer
    decision_id: str | None
    action: str | None
    rule: str | None
    held: bool


class Fold(Struct, tag_field="kind", tag="fold"):
    """Consecutive events that the timeline leaves out."""

    events: int = 0
    calls: int = 0
    failures: int = 0
    interventions: int = 0


class ActiveSignal(Struct):
    signal: str
    blocking: bool  # else it is undecided
    since: str | None  # the event that raised it


class LostRule(Struct):
    rule: str
    action: str | None
    why: str


class Lever(Struct):
    """A policy key that bears on a decision, and a change to it."""

    key: str
    value: Any  # under the policy that decided
    toml: str
    outcome: str | None  # what the event gets under that change; None if it could not be tried


class Account(Struct):
    """Why one decision came out as it did."""

    decision: dict[str, Any]  # as it is stored
    evidence: list[Moment]
    active: list[ActiveSignal]  # after the event
    lost: list[LostRule]
    levers: list[Lever]
    note: str | None  # what no policy key changes, or why none was tried


class Explanation(Struct):
    subject: Literal["decision", "run"]
    run_id: str
    project: str | None
    events: int
    interventions: int  # decisions of the run other than a held one or a `continue` with nothing to do
    timeline: list[Moment | Fold]
    decisions: list[Account]
