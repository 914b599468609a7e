"""A view of device memory."""

import struct
from collections.abc import Sequence
from typing import NamedTuple


class Region(NamedTuple):
    """Elements within one buffer. `Region(address, nbytes)` is a plain range."""

    address: int  # of the first element
    itemsize: int
    shape: Sequence[int] = ()
    strides: Sequence[int] = ()  # in bytes

    def packed(self) -> bytes:
        """As run/library/python/memory.c reads it."""
        address, itemsize, shape, strides = self
        rank = len(shape)
        try:
            return struct.pack(f"{3 + 2 * rank}q", address, itemsize, rank, *shape, *strides)
        except struct.error:
            raise ValueError(f"{self} needs 64-bit integers, and a stride a dimension") from None
