"""Replacing secrets by marks. The hook loads this on every tool call, so it imports only RE2 beside a few built-ins."""

from streams.masking.marks import fingerprint
from streams.masking.masker import Masker, mask, masker_for, may_hold_secret

__all__ = ["Masker", "fingerprint", "mask", "masker_for", "may_hold_secret"]
