"""Reading a request's body within its limit, and refusing a request."""

import zlib
from typing import Final

from aiohttp import hdrs, web

from streams.ingest.limits import MAX_LINE_BYTES, MB

MAX_REQUEST_BYTES: Final = MAX_LINE_BYTES
_WINDOW_BITS: Final = {"gzip": 16 + zlib.MAX_WBITS, "x-gzip": 16 + zlib.MAX_WBITS, "deflate": zlib.MAX_WBITS}
_MOST_MEMBERS: Final = 1000  # each one costs a copy of the rest


class Refusal(Exception):
    """Raise it in a route to answer `{"error": reason}` with this status."""

    def __init__(self, status: int, reason: str) -> None:
        super().__init__(reason)
        self.status = status


async def read_body(request: web.Request) -> bytes:
    """Give the body, unpacked, or refuse it with 400, 413 or 415."""
    encoding = request.headers.get(hdrs.CONTENT_ENCODING, "identity").strip().lower()
    if encoding != "identity" and encoding not in _WINDOW_BITS:
        raise Refusal(415, f"the content encoding {encoding[:40]!r} is not supported; use gzip, deflate or none")
    if (request.content_length or 0) > MAX_REQUEST_BYTES:
        raise _too_large()
    try:
        body = await request.read()
    except web.HTTPRequestEntityTooLarge:
        raise _too_large() from None
    if encoding == "identity" and body.startswith(b"\x1f\x8b"):  # `curl --data-binary @events.jsonl.gz`
        encoding = "gzip"
    return body if encoding == "identity" else _unpacked(body, encoding)


def _unpacked(packed: bytes, encoding: str) -> bytes:
    body = bytearray()
    for _ in range(_MOST_MEMBERS):
        member = zlib.decompressobj(_WINDOW_BITS[encoding])
        try:
            body += member.decompress(packed, MAX_REQUEST_BYTES + 1 - len(body))
        except zlib.error:
            raise Refusal(400, f"the body is not valid {encoding}; check the Content-Encoding header") from None
        if len(body) > MAX_REQUEST_BYTES:
            raise _too_large()
        if not member.eof:
            raise Refusal(400, f"the {encoding} body is cut off; with curl, send it with --data-binary")
        if not (packed := member.unused_data):
            return bytes(body)
    raise Refusal(413, f"the body joins more than {_MOST_MEMBERS:,} {encoding} streams; pack it as one")


def _too_large() -> Refusal:
    return Refusal(413, f"the body is larger than {MAX_REQUEST_BYTES // MB} MB unpacked; send it in several requests")
