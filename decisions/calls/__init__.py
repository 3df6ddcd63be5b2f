"""What a tool call is: its kind, paths, risks and result."""

from decisions.derived import Derived
from decisions.events import ToolCall
from decisions.policy.calls import CallsPolicy


def describe_call(call: ToolCall, policy: CallsPolicy) -> Derived:
    """Work out the facts about a requested or finished call from its whole, uncut text."""
    raise NotImplementedError


def step_digests(steps: tuple[str, ...]) -> tuple[str, ...]:
    """Name the steps of a plan, whatever their numbering and tick marks."""
    raise NotImplementedError
