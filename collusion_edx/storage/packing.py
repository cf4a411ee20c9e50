"""Values to bytes and back: a version byte, then MessagePack under zlib."""

from __future__ import annotations

import zlib
from hashlib import sha256
from typing import Any, TypeVar

import numpy as np
from msgspec import msgpack

T = TypeVar("T")

FORMAT = 1
ARRAY = 1  # The MessagePack extension type that holds a numpy array.


def pack(value: object) -> bytes:
    return bytes([FORMAT]) + zlib.compress(msgpack.encode(value, enc_hook=_from_numpy), 1)


def unpack(data: bytes | memoryview, kind: type[T]) -> T:
    if data[0] != FORMAT:
        raise ValueError(f"Stored in format {data[0]}, by a later version of collusion-edx.")
    return msgpack.decode(zlib.decompress(data[1:]), type=kind, ext_hook=_to_numpy, dec_hook=lambda _, array: array)


def digest(value: object) -> str:
    """Stored digests identify entries and retired users, so this must never change."""
    return sha256(msgpack.encode(value, enc_hook=_from_numpy)).hexdigest()[:32]


def _from_numpy(value: Any) -> object:
    if isinstance(value, np.generic):
        return value.item()
    return msgpack.Ext(ARRAY, msgpack.encode((value.dtype.str, value.shape, value.tobytes())))


def _to_numpy(code: int, data: memoryview) -> object:
    dtype, shape, content = msgpack.decode(data, type=tuple[str, tuple[int, ...], bytearray])
    return np.frombuffer(content, dtype).reshape(shape)
