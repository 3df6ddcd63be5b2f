"""Searching untrusted output in linear time: RE2 over bytes, with one pass to see which patterns occur at all."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import Any

import re2
from msgspec import Struct

MAX_HITS = 1000
"""Matches taken from one pattern. The limit keeps repeated searches linear as well."""

_BYTEWISE = re2.Options()
_BYTEWISE.encoding = re2.Options.Encoding.LATIN1  # No pattern needs to know where a character ends, and it is faster.


def compile_bytes(pattern: str) -> Any:
    """Compile a pattern for UTF-8 bytes. Characters beyond ASCII work as literals, not inside a class."""
    return re2.compile(pattern.encode(), _BYTEWISE)


def compile_set(*patterns: str) -> Any:
    """Compile patterns for one pass that tells which of them occur, and not where."""
    together = re2.Set.SearchSet(_BYTEWISE)
    for pattern in patterns:
        together.Add(pattern.encode())
    together.Compile()
    return together


# Colours come by the thousand and `re` removes them faster. No attempt reads past the next escape character.
_DECORATION = re.compile(rb"\x1b(?:\[[0-9;?]*[A-Za-z]|\(B|\]8;[^\x07\x1b\n]*(?:\x07|\x1b\\))")


def plain(text: str) -> bytes:
    """The text without colours, with every line ended by one line feed."""
    output = text.removeprefix("\ufeff").encode(errors="replace")
    if b"\x1b" in output:
        output = _DECORATION.sub(b"", output)
    if b"\r" in output:
        output = output.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return output if output.endswith(b"\n") else output + b"\n"


class Hit(Struct, frozen=True):
    form: int
    start: int
    end: int
    text: str


class Forms:
    """Patterns that each begin at the start of a line. A hit's text is its groups, or else the whole match."""

    def __init__(self, *patterns: str) -> None:
        self._sources = [f"(?m)^(?:{pattern})" for pattern in patterns]
        self._all = compile_set(*self._sources)
        self._each = [compile_bytes(source) for source in self._sources]

    def occur_in(self, output: bytes) -> bool:
        return bool(self._all.Match(output))

    def find(self, output: bytes) -> list[Hit]:
        """All hits, in the order of the output."""
        if not (forms := self._all.Match(output)):
            return []
        hits = [hit for form in forms for hit in self._hits_of(form, output)]
        return sorted(hits, key=lambda hit: (hit.start, hit.form))

    def _hits_of(self, form: int, output: bytes) -> Iterator[Hit]:
        for match in islice(self._each[form].finditer(output), MAX_HITS):
            parts = match.groups(b"") or [match.group()]
            yield Hit(form, match.start(), match.end(), b" ".join(parts).decode(errors="replace").strip())
