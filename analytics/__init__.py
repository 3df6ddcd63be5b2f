"""The audit store and what is read from it."""
