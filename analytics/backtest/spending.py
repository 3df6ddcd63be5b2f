"""What a run spent during a part of it."""

from typing import Final, NamedTuple

from decisions.events import Event, ModelResponded
from decisions.state import remember

_RECENT_REPLIES: Final = 256  # a reply's usage is repeated while it streams, so its repeats are close together


class _Reply(NamedTuple):
    counts: bool
    input_tokens: int | None = None
    output_tokens: int | None = None
    cost_usd: float | None = None


class Meter:
    """Adds up the events that count. An amount that was not recorded is `None`, never zero."""

    def __init__(self) -> None:
        self.calls = self.unpriced_replies = 0
        self._replies = self._replies_with_tokens = self._tokens = 0
        self._cost = 0.0
        self._run_calls = self._run_replies = 0
        self._run_has_tokens = self._run_has_cost = False
        self._recent: dict[str, _Reply] = {}

    @property
    def tokens(self) -> int | None:
        return self._tokens if self._knows(self._replies_with_tokens, self._run_has_tokens) else None

    @property
    def cost_usd(self) -> float | None:
        return round(self._cost, 9) if self._knows(self._replies - self.unpriced_replies, self._run_has_cost) else None

    def add(self, event: Event, *, counts: bool) -> None:
        if event.type == "tool.finished":
            self.calls += counts
            self._run_calls += 1
        elif type(event) is ModelResponded:
            self._add_reply(event, counts)

    def _knows(self, replies_that_state_it: int, run_states_it: bool) -> bool:
        if self._run_replies == 1 and self._run_calls > 1:
            return False  # one total for the whole run says nothing about a part of it
        return replies_that_state_it > 0 if self._replies or self.calls else run_states_it

    def _add_reply(self, event: ModelResponded, counts: bool) -> None:
        known = self._recent.get(event.message_id or "")
        earlier = known or _Reply(counts)
        reply = _Reply(
            earlier.counts,
            max((n for n in (earlier.input_tokens, event.input_tokens) if n is not None), default=None),
            max((n for n in (earlier.output_tokens, event.output_tokens) if n is not None), default=None),
            max((n for n in (earlier.cost_usd, event.cost_usd) if n is not None), default=None),
        )
        if event.message_id:
            remember(self._recent, event.message_id, reply, _RECENT_REPLIES)
        if known:
            self._book(known, -1)
        self._book(reply, 1)

    def _book(self, reply: _Reply, sign: int) -> None:
        has_tokens = reply.input_tokens is not None or reply.output_tokens is not None
        self._run_has_tokens |= has_tokens
        self._run_has_cost |= reply.cost_usd is not None
        self._run_replies += sign
        if reply.counts:
            self._replies += sign
            self._replies_with_tokens += sign * has_tokens
            self.unpriced_replies += sign * (reply.cost_usd is None)
            self._tokens += sign * ((reply.input_tokens or 0) + (reply.output_tokens or 0))
            self._cost += sign * (reply.cost_usd or 0)
