"""Tensor maps, which describe the tiles that bulk copies move."""

import ctypes
import struct
from collections.abc import Sequence

from headroom_gpu.device.connection import Connection

_MAP_BYTES = 128
# By CUtensorMapDataType. Those of less than a byte have their names in PTX.
MAP_DTYPES = {
    **dict(enumerate(("u8", "u16", "u32", "s32", "u64", "s64", "f16", "f32", "f64", "bf16"))),
    **{11: "tf32", 13: "b4x16", 14: "b4x16_p64", 15: "b6x16_p32"},
}
_CODES = {name: code for code, name in MAP_DTYPES.items()}
# In the order of CUtensorMapSwizzle.
_SWIZZLES = (0, 32, 64, 128)


def _packed(name: str, code: str, values: Sequence[int], count: int) -> bytes:
    try:
        return struct.pack(f"{count}{code}", *values)
    except struct.error:
        bits = 8 * struct.calcsize(code)
        raise ValueError(f"{name} must be {count} unsigned {bits}-bit integers: {values}") from None


class TensorMaps(Connection):
    def tensor_map(
        self,
        address: int,
        dtype: str,
        dims: Sequence[int],
        stride_bytes: Sequence[int],
        box: Sequence[int],
        *,
        element_strides: Sequence[int] | None = None,
        swizzle_bytes: int = 0,
        fill_nan: bool = False,
    ) -> bytes:
        """As cuTensorMapEncodeTiled takes it: innermost first, with no stride for the innermost."""
        if dtype not in _CODES:
            raise ValueError(f"a tensor map's dtype is one of {', '.join(_CODES)}, not {dtype!r}")
        if swizzle_bytes not in _SWIZZLES:
            raise ValueError(f"swizzle_bytes is one of {_SWIZZLES}, not {swizzle_bytes!r}")
        rank = len(dims)
        encoded = ctypes.create_string_buffer(_MAP_BYTES)
        self._call(
            self._library.hr_py_tensor_map,
            address,
            _CODES[dtype],
            rank,
            _packed("dims", "Q", dims, rank),
            _packed("stride_bytes", "Q", stride_bytes, max(rank - 1, 0)),
            _packed("box", "I", box, rank),
            _packed("element_strides", "I", element_strides or [1] * rank, rank),
            _SWIZZLES.index(swizzle_bytes),
            fill_nan,
            encoded,
        )
        return encoded.raw
