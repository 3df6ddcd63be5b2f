"""Splits bytes into JSON records: one a line, or a document with one value, several, or an array of them."""

import json
import re
from codecs import BOM_UTF8
from collections.abc import Iterable, Iterator
from io import BufferedIOBase
from itertools import chain
from typing import Any, Final, NamedTuple

from streams.ingest.limits import DOCUMENT_TOO_LARGE, LINE_TOO_LONG, MAX_DOCUMENT_BYTES, MAX_LINE_BYTES, TOO_DEEP

_LINES_TO_TELL_LAYOUT: Final = 8
_MOST_DOCUMENT_FAULTS: Final = 100  # placing a fault costs a pass over the document
_OPENS_ARRAY: Final = re.compile(rb"\s*\[\s*(\{|\]|$)")
_BETWEEN_RECORDS: Final = re.compile(r"[\s,\[\]]*")
_UNREADABLE: Final = (ValueError, RecursionError)
_DECODER: Final = json.JSONDecoder()


class Record(NamedTuple):
    where: str
    """Its place, in words."""
    text: str
    value: Any = None
    fault: str | None = None
    """Why it has no value."""


def read_records(stream: BufferedIOBase) -> Iterator[Record]:
    """Read a line at a time where the layout allows. A faulty record does not end the reading."""
    lines = _numbered_lines(stream)
    head: list[tuple[int, bytes]] = []
    for number, line in lines:
        head.append((number, line))
        if len(head) == 1 and _OPENS_ARRAY.match(line):
            break
        record = _line_record(number, line)
        if line.startswith(b"{") and record.fault is None:
            yield from (_line_record(*earlier) for earlier in head[:-1])
            yield record
            yield from (_line_record(*later) for later in lines)
            return
        if len(head) == _LINES_TO_TELL_LAYOUT or len(line) > MAX_LINE_BYTES:
            break
    if head and _opens_document([line for _, line in head]):
        yield from _document_records(chain(head, lines))
    else:
        yield from (_line_record(*numbered) for numbered in chain(head, lines))


def _opens_document(head: list[bytes]) -> bool:
    """Tell the opening of a document from lines that are each meant as a record and each faulty."""
    if _OPENS_ARRAY.match(head[0]):
        return True
    return head[0].strip() == b"{" or (head[0].startswith(b"{") and not any(line[:1] == b"{" for line in head[1:]))


def _numbered_lines(stream: BufferedIOBase) -> Iterator[tuple[int, bytes]]:
    """Give the lines that are not blank. Nothing is read past one that is too long even for a document."""
    number = 0
    while line := stream.readline(MAX_DOCUMENT_BYTES + 1):
        number += 1
        if content := line.removeprefix(BOM_UTF8).rstrip():
            yield number, content
        if len(line) > MAX_DOCUMENT_BYTES:
            return


def _line_record(number: int, line: bytes) -> Record:
    where = f"line {number}"
    if len(line) > MAX_LINE_BYTES:
        return Record(where, _opening(line), fault=LINE_TOO_LONG)
    try:
        text = line.decode()
        return Record(where, text, _DECODER.decode(text))
    except _UNREADABLE as error:
        return Record(where, _opening(line), fault=_in_words(error))


def _document_records(lines: Iterable[tuple[int, bytes]]) -> Iterator[Record]:
    content = bytearray()
    last_number = 1
    for number, line in lines:
        content += b"\n" * (number - last_number) + line  # blank lines are put back, to keep the line numbers
        last_number = number
        if len(content) > MAX_DOCUMENT_BYTES:
            yield Record("line 1", _opening(content), fault=DOCUMENT_TOO_LARGE)
            return
    try:
        text = content.decode()
    except UnicodeDecodeError as error:
        number = content.count(b"\n", 0, error.start) + 1
        yield Record(f"line {number}", _opening(content), fault=_in_words(error))
        return
    del content
    yield from _values_in(text)


def _values_in(text: str) -> Iterator[Record]:
    """Take an array's items one by one, so that those around a fault are kept."""
    end = counted = faults = count = 0
    line = 1
    while (start := _past_separators(text, end)) < len(text):
        line += text.count("\n", counted, start)
        counted, count = start, count + 1
        where = f"line {line}" if count == 1 else f"line {line}, record {count}"
        try:
            value, end = _DECODER.raw_decode(text, start)
        except _UNREADABLE as error:
            faults += 1
            reason = _in_words(error)
            end = _next_record(text, start)
            if faults == _MOST_DOCUMENT_FAULTS:
                reason, end = f"{reason}; after {faults} faults the rest of the document was not read", len(text)
            if isinstance(error, json.JSONDecodeError):
                where = f"line {error.lineno}"
            yield Record(where, text[start:end], fault=reason)
        else:
            yield Record(where, text[start:end], value)


def _past_separators(text: str, start: int) -> int:
    separators = _BETWEEN_RECORDS.match(text, start)
    return separators.end() if separators else start


def _next_record(text: str, start: int) -> int:
    """Find the next object that is indented like the one at `start`."""
    before = text[text.rfind("\n", 0, start) + 1 : start]
    indent = before if before.isspace() else ""
    found = text.find(f"\n{indent}{{", start)
    return len(text) if found < 0 else found


def _opening(content: bytes | bytearray) -> str:
    return content[:65536].decode(errors="replace")


def _in_words(error: Exception) -> str:
    if isinstance(error, UnicodeDecodeError):
        return "the text is not UTF-8; save or send it as UTF-8"
    if isinstance(error, RecursionError):
        return TOO_DEEP
    if not isinstance(error, json.JSONDecodeError):
        return "a number has thousands of digits; send it as text"
    if error.pos >= len(error.doc) or error.msg.startswith("Unterminated string"):
        return "the JSON is cut off; if it is still being written, read it again when it is complete"
    return f"not valid JSON ({error.msg.removesuffix(' at').lower()} at column {error.colno}); correct or remove it"
