"""Every code of an fp8 cache, and paged_prefill's masks and refusals, against values known by hand."""

import math
import struct

from tests import tensor_file
from tests.cli import CliTest
from tests.tensor_file import Tensor


def e4m3(code):
    exponent, fraction = code >> 3 & 15, code & 7
    size = (8 + fraction) * 2.0 ** (exponent - 10) if exponent else fraction * 2.0**-9
    return math.nan if code & 0x7F == 0x7F else -size if code & 0x80 else size


def e5m2(code):
    (value,) = struct.unpack("<e", bytes([0, code]))
    return value if math.isfinite(value) else math.nan


def ints(*values):
    return Tensor.of("I32", [len(values)], values)


def one_key_each(op, dtype, cache_dtype):
    """Each of 4 sequences has one key, of zeros, whose value is 64 codes. The next slot holds NaN."""
    values = b"".join(bytes(range(64 * i, 64 * i + 64)) + b"\xff" * 64 for i in range(4))
    tensors = {
        "q": Tensor(dtype, [4, 1, 1, 64] if op == "decode" else [4, 1, 64], bytes(512)),
        "k_cache": Tensor(cache_dtype, [4, 2, 1, 64], (bytes(64) + b"\xff" * 64) * 4),
        "v_cache": Tensor(cache_dtype, [4, 2, 1, 64], values),
        "page_table": Tensor.of("I32", [4, 1], range(4)),
        "kv_lens": ints(1, 1, 1, 1),
    }
    return tensors if op == "decode" else tensors | {"cu_seqlens_q": ints(*range(5))}


def drafts(*mask):
    """One old token and three new, with values 0, 2, 4 and 10. An output is the mean of those seen."""
    tensors = {
        "q": Tensor.of("F16", [3, 1, 8], [0] * 24),
        "cu_seqlens_q": ints(0, 3),
        "k_cache": Tensor.of("F16", [2, 2, 1, 8], [0] * 32),
        "v_cache": Tensor.of("F16", [2, 2, 1, 8], [v for v in (4, 10, 0, 2) for _ in range(8)]),
        "page_table": Tensor.of("I32", [1, 2], [1, 0]),
        "kv_lens": ints(4),
    }
    return tensors | ({"tree_mask": Tensor("U8", [3, len(mask) // 3], bytes(mask))} if mask else {})


class PagedCacheTest(CliTest):
    def replay(self, tensors, *options, exits=0, **metadata):
        path = self.folder / "case.safetensors"
        path.write_bytes(tensor_file.encode(tensors, {"op": "paged_prefill", **metadata}))
        return self.headroom("replay", path, "--device", "sim:9.0", *options, exits=exits)

    def out(self, kernel, tensors, exits=0, **metadata):
        options = ("--kernel", kernel, "--pedantic", "--out", "out.safetensors")
        self.replay(tensors, *options, exits=exits, **metadata)
        return tensor_file.read(self.folder / "out.safetensors")["out"].values()

    def test_every_code_is_read_exactly_and_nan_as_nan(self):
        kernels = [("decode", "decode_mma"), ("paged_prefill", "paged_mma")]
        runs = [(*each, cache) for each in kernels for cache in (e4m3, e5m2)]
        for op, kernel, cache in [*runs, ("paged_prefill", "paged_wgmma", e4m3)]:
            for dtype in ("F16", "BF16"):
                with self.subTest(kernel=kernel, cache=cache.__name__, dtype=dtype):
                    tensors = one_key_each(op, dtype, f"F8_{cache.__name__.upper()}")
                    out = self.out(kernel, tensors, op=op)
                    self.assertEqual(
                        [repr(value + 0.0) for value in out],
                        [repr(cache(code) + 0.0) for code in range(256)],
                    )

    def test_siblings_do_not_see_each_other(self):
        for kernel in ("paged_mma", "paged_wgmma"):
            self.assertEqual(self.out(kernel, drafts(1, 0, 0, 1, 1, 0, 1, 0, 1))[::8], [1, 2, 4])

    def test_a_chunk_hides_the_chunks_before(self):
        for kernel in ("paged_mma", "paged_wgmma"):
            self.assertEqual(self.out(kernel, drafts(), chunk="2")[::8], [1, 4, 7])

    def test_bad_files_are_refused(self):
        for tensors, metadata, why in [
            (drafts() | {"kv_lens": ints(2)}, {}, "kv_len"),
            (drafts() | {"cu_seqlens_q": ints(0, 2)}, {}, "cu_seqlens_q"),
            (drafts(*[1] * 6), {}, "at least 3 columns"),
            (drafts(*[1] * 9), {"chunk": "2"}, "exclude one another"),
            (drafts(), {"chunk": "2", "causal": "false"}, "needs causal"),
        ]:
            self.assertIn(why, self.replay(tensors, exits=2, **metadata).stderr)
