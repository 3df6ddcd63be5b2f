"""What happens to a text on its way into the store."""

import re
from typing import Final

_LONE_SURROGATE: Final = re.compile("[\ud800-\udfff]")
_MARK_CHARS: Final = 40


def screen(text: str) -> str:
    """Make a text fit to keep. Every text of an event or a reject passes through here first, while still whole."""
    return text if text.isascii() else _LONE_SURROGATE.sub("\ufffd", text)


def cut(text: str, most: int) -> str:
    """Keep the head and the tail of a long text, and say how much was between them."""
    if len(text) <= most:
        return text
    half = (most - _MARK_CHARS) // 2
    return f"{text[:half]}\n[... {len(text) - 2 * half} characters cut ...]\n{text[-half:]}"
