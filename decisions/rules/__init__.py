"""The rule families that `step` combines."""
