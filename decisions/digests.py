"""Digests that are equal on every machine. They name things; the audit chain uses SHA-256."""

from typing import Final

from xxhash import xxh3_64_hexdigest, xxh32_intdigest

DIGEST: Final = "DIGEST~"  # begins what is stored in place of a text under `privacy.digests_only`


def digest(*parts: str) -> str:
    """Name these texts with 16 hex digits."""
    return xxh3_64_hexdigest("\0".join(parts).encode(errors="replace"))


def short_key(text: str) -> int:
    """Name a text in four bytes, for the small windows of a run's state."""
    return xxh32_intdigest(text.encode(errors="replace"))
