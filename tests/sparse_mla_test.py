"""The op sparse_mla and its kernels, through `replay` and `run`."""

import math
import struct

from tests import tensor_file
from tests.cli import CliTest
from tests.tensor_file import Tensor

ONE, TWO, NAN = 0x38, 0x40, 0xFF  # in e4m3
DEVICES = ("--device", "sim:8.0,sim:9.0", "--pedantic")


def indices(*rows):
    return Tensor.of("I32", [len(rows), len(rows[0])], [index for row in rows for index in row])


def plain(*rows):
    """With q at zero, an output is the mean of its slots. Slot n holds n, and slot 0 holds NaN."""
    slots = [slot or math.nan for slot in range(6) for _ in range(8)]
    return {
        "q": Tensor.of("F16", [len(rows), 1, 8], [0] * 8 * len(rows)),
        "kv_cache": Tensor.of("F16", [2, 3, 8], slots),
        "indices": indices(*rows),
    }


def bf16(*values):
    return b"".join(struct.pack("<f", value)[2:] for value in values)


def packed(*row, q=(0,) * 576):
    """Slot 1 starts in the middle of a sector, and slot 2 does not."""
    slots = [
        bytes([NAN] * 656),
        bytes([ONE] * 512) + struct.pack("<4f", 1, 2, 3, 4) + bf16(*[1] * 64),
        bytes([TWO] * 512) + struct.pack("<4f", 1.5, 3, 4.5, 6) + bf16(*[2] * 64),
    ]
    return {
        "q": Tensor("BF16", [1, 1, 576], bf16(*q)),
        "kv_cache": Tensor("U8", [1, 3, 656], b"".join(slots)),
        "indices": indices(row),
    }


class SparseMlaTest(CliTest):
    def file(self, tensors, **metadata):
        v_dim = min(tensors["q"].shape[2], 512)
        said = {"op": "sparse_mla", "v_dim": str(v_dim), **metadata}
        path = self.folder / "case.safetensors"
        path.write_bytes(tensor_file.encode(tensors, said))
        return path

    def outputs(self, tensors, **metadata):
        """Those of each kernel in turn."""
        path = self.file(tensors, **metadata)
        for kernel in ("sparse_mla_mma", "sparse_mla_wgmma"):
            where = ("--kernel", kernel, "--device", "sim:9.0", "--pedantic")
            self.headroom("replay", path, *where, "--out", "out.safetensors")
            written = tensor_file.read(self.folder / "out.safetensors")
            yield written["out"].values(), written["lse"].values()

    def refused(self, tensors, why, **metadata):
        done = self.headroom("replay", self.file(tensors, **metadata), *DEVICES, exits=2)
        self.assertIn(why, done.stderr + done.stdout)

    def test_a_token_sees_exactly_its_slots(self):
        for out, lse in self.outputs(plain([5, -1, 1], [-1, -1, 4], [-1, -1, -1])):
            self.assertEqual(out, [3] * 8 + [4] * 8 + [0] * 8)
            self.assertAlmostEqual(lse[0], math.log(2), places=5)
            self.assertEqual(lse[1:], [0, -math.inf])

    def test_the_packed_layout(self):
        for out, _ in self.outputs(packed(2, -1, 1)):
            self.assertEqual(out, [2 * group for group in (1, 2, 3, 4) for _ in range(128)])
        for slot in (1, 2):
            for _, lse in self.outputs(packed(slot, q=[0] * 512 + [1] * 64), scale="0.125"):
                self.assertAlmostEqual(lse[0], 8 * slot, places=4)

    def test_an_index_outside_the_pool_is_refused(self):
        for index in (6, -2, 2**31 - 1):
            why = f"indices[1, 0] is {index}; it must be -1, or one of the pool's 6 slots"
            self.refused(plain([1, 2], [index, 5]), why)

    def test_files_that_do_not_fit_together_are_refused(self):
        self.refused(plain([1]) | {"indices": indices([1], [2])}, "a row for each of q's 1 tokens")
        self.refused(plain([1]), "takes no window", window="4")
        self.refused(packed(1), "takes no k_scale", k_scale="2")
        self.refused(packed(1) | {"q": Tensor("F16", [1, 1, 576], bytes(1152))}, "dtype=bf16")
        self.refused(packed(1) | {"kv_cache": Tensor("U8", [1, 3, 576], bytes(1728))}, "656]")

    def test_rows_that_nothing_could_fail_give_no_verdict(self):
        selects_nan = self.file(plain([0]))
        self.assertIn("no answer", self.headroom("replay", selects_nan, *DEVICES, exits=3).stdout)
        case = ("op=sparse_mla", "dtype=bf16", "kv_dtype=packed", "scale=16")
        for row in self.rows("run", *case, *DEVICES, exits=3):
            self.assertIn("unpacking the cache", row["reason"])

    def test_work_is_counted_from_the_selected_slots(self):
        case = ("op=sparse_mla", "q_heads=2", "q_len=2", "kv_len=10", "topk=16")
        row = self.rows("plan", *case, "--device", "sim:8.0")[0]
        self.assertEqual(row["flops"], 2 * 2 * (9 + 10) * (576 + 512))

    def test_its_own_cache_narrows_a_suite_of_many_ops(self):
        rows = self.rows("plan", "known-faults", "kv_dtype=packed", "--device", "sim:8.0")
        self.assertEqual({row["case"]["op"] for row in rows}, {"sparse_mla"})
        for words in (("known-faults", "kv_dtype=pakced"), ("op=decode", "kv_dtype=packed")):
            self.assertIn("unknown value", self.headroom("plan", *words, exits=2).stderr)

    def test_each_64_heads_read_the_selected_rows_once(self):
        case = "op=sparse_mla dtype=bf16 q_heads=128 kv_len=4096 topk=2048 splits=1"
        for cache, slot_bytes in (("bf16", 1152), ("packed", 656)):
            where = (f"kv_dtype={cache}", "--device", "sim:9.0")
            for row in self.rows("run", *case.split(), *where):
                counters = row["counters"]
                ratio = counters["global_read_sectors"] * 32 / (2 * 2048 * slot_bytes)
                print(f"{row['kernel']}, {cache}: bytes read / selected {ratio:.3f}")
                self.assertTrue(1 <= ratio <= 1.1, ratio)
                self.assertEqual(counters["shared_bank_conflicts"], 0)
                self.assertEqual(row["resources"]["spill_bytes"], 0)
