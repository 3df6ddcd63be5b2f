"""The user's own tools and command patterns, which ingest uses beside the built-in ones."""

from decisions.policy.base import Section


class CallsPolicy(Section):
    """How tool calls are understood."""
