"""A row of the worker's table: a run's state, and how far into the telemetry topic that state has read."""

from typing import Final

import msgspec

from decisions.errors import CheckreinError

ROW_VERSION: Final = 1

Position = tuple[int, int]  # an offset, and a line of that record


class Row(msgspec.Struct, array_like=True, gc=False):
    topic_id: str  # positions mean nothing in a topic that was deleted and made again
    positions: dict[int, Position]  # of the last applied event, by the partition that it was first sent to
    state: bytes


_encode: Final = msgspec.msgpack.Encoder().encode
_decode: Final = msgspec.msgpack.Decoder(Row).decode


def dump_row(row: Row) -> bytes:
    return bytes([ROW_VERSION]) + _encode(row)


def load_row(data: bytes) -> Row:
    if data[0] != ROW_VERSION:
        raise CheckreinError(f"the changelog holds run state of version {data[0]}; upgrade this worker")
    return _decode(memoryview(data)[1:])
