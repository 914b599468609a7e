"""`headroom bits`, with made-up recordings, and stand-in cards that compute as the simulator."""

import struct

from tests.standin.gpu import TINY, GpuTest
from tests.tensor_file import Tensor, encode

HEADING = "file\tcard\tcc\tinput\taccumulator\tinstruction\n"
RECORDINGS = ("bits", "--recordings", ".")
ROWS = 20


def bits(code, shape, values):
    """Floats of a struct code, as the unsigned integers that recordings hold."""
    data = struct.pack(f"<{len(values)}{code}", *values)
    return Tensor(f"U{8 * struct.calcsize(code)}", shape, data)


def recording(k=8):
    """Row i is k products of i and 2, and 1."""
    return {
        "a": bits("e", [ROWS, k], [row for row in range(ROWS) for _ in range(k)]),
        "b": bits("e", [ROWS, k], [2] * (ROWS * k)),
        "c_f32": bits("f", [ROWS], [1] * ROWS),
        "d_f32": bits("f", [ROWS], [2 * k * row + 1 for row in range(ROWS)]),
    }


def notes(report, key):
    return [f"{note['what']}: {note['reason']}" for note in report[key]]


class BitsTest(GpuTest):
    def record(self, *lines, **changes):
        """Each line is a file's name, cc, input, accumulator and instruction."""
        rows = [line.split() for line in lines]
        text = "".join("\t".join([row[0], "Card", *row[1:]]) + "\n" for row in rows)
        self.write("index.tsv", HEADING + text)
        tensors = {name: tensor for name, tensor in (recording() | changes).items() if tensor}
        for row in rows:
            self.write(row[0], encode(tensors))


class RecordingsTest(BitsTest):
    def test_the_simulator_is_held_to_the_recordings_of_its_architecture(self):
        self.record("a 8.0 f16 f32 wmma", "h 9.0 f16 f32 wgmma", "v 7.0 f16 f32 wmma")
        report = self.json(*RECORDINGS, "--device", "sim:8.0,sim:9.0")
        self.assertEqual(
            [
                (one["file"], one["instruction"], one["device"], one["results"], one["differing"])
                for one in report["dot_products"]
            ],
            [
                ("a", "wmma.m16n16k16", "sim:8.0", ROWS, 0),
                ("h", "wgmma.m64n8k16", "sim:9.0", ROWS, 0),
            ],
        )
        (skipped,) = notes(report, "skipped")
        self.assertRegex(skipped, "^v, .* 7.0, which the simulator does not have")

    def test_a_difference_gives_its_row_both_patterns_and_the_operands(self):
        self.record("a 8.0 f16 f32 mma", d_f32=bits("f", [ROWS], [1] * ROWS))
        (found,) = self.json(*RECORDINGS, "--device", "sim:8.0", exits=1)["dot_products"]
        self.assertEqual(found["differing"], ROWS - 1)
        self.assertEqual([example["row"] for example in found["first"]], [1, 2, 3, 4])
        self.assertEqual(found["first"][0]["a"], ["0x3c00"] * 8 + ["0x0000"] * 8)
        text = self.headroom(*RECORDINGS, "--device", "sim:8.0", exits=1).stdout
        self.assertIn("row 1: 0x41880000 against 0x3f800000", text)

    def test_a_card_runs_every_recording_through_each_instruction_that_takes_it(self):
        self.configure(cards="9.0")
        self.record("v 7.0 f16 f32 wmma", "h 9.0 f16 f32 wmma")
        report = self.json(*RECORDINGS)
        names = ["mma.m16n8k8", "mma.m16n8k16", "wmma.m16n16k16", "wgmma.m64n8k16"]
        self.assertCountEqual(
            [
                (one["file"], one["instruction"], one["device"], one["against"])
                for one in report["dot_products"]
                if one["file"]
            ],
            [(file, name, "gpu:0", "sim:9.0") for file in "vh" for name in names]
            + [("h", "wmma.m16n16k16", device, "recording") for device in ("gpu:0", "sim:9.0")],
        )
        seeded = {
            (one["instruction"], one["input"], one["accumulator"])
            for one in report["dot_products"]
            if one["seeded"] == "NaN"
        }
        self.assertEqual(len(seeded), 28)

    def test_what_a_card_has_no_instruction_for_is_skipped_by_name(self):
        self.configure(cards="7.5")
        self.record("a 8.0 bf16 f32 wmma")
        (skipped,) = notes(self.json(*RECORDINGS), "skipped")
        self.assertEqual(skipped, "a, bf16 into f32: the card has no instruction for it")

    def test_what_cannot_be_run_gives_no_verdict_and_spoils_nothing_else(self):
        self.record("a 8.0 f16 f32 wmma", "new 8.0 e2m1 f32 mma", "odd 8.0 f16 f32 wgmma")
        self.write("extra.safetensors", "")
        report = self.json(*RECORDINGS, "--device", "sim:8.0,sim:7.5", exits=3)
        self.assertEqual([one["differing"] for one in report["dot_products"]], [0])
        self.assertEqual(
            notes(report, "not_run"),
            [
                "odd, f16 into f32: this compute capability lacks the instruction that index.tsv"
                " names",
                "the recordings: none is of this compute capability",
                "new: mma of e2m1 into f32 is not a known instruction",
                "extra.safetensors: index.tsv does not list it",
            ],
        )
        self.record("deep 8.0 f16 f32 wmma", **recording(k=17))
        self.assertIn("takes 17 products", self.headroom(*RECORDINGS, exits=3).stdout)

    def test_no_output_replaces_a_recording_whether_or_not_it_is_run(self):
        self.record("a 8.0 f16 f32 wmma", "new 8.0 e2m1 f32 mma")
        self.write("extra.safetensors", "kept")
        for name in ("index.tsv", "a", "new", "extra.safetensors"):
            before = (self.folder / name).read_bytes()
            done = self.headroom(*RECORDINGS, "--json", name, exits=2)
            self.assertIn("would replace the input", done.stderr)
            self.assertEqual((self.folder / name).read_bytes(), before)

    def test_an_index_reads_the_same_from_a_spreadsheet(self):
        self.record("a 8.0 f16 f32 wmma")
        expected = self.json(*RECORDINGS, "--device", "sim:8.0")
        text = (
            '\ufeffInstruction\tCC\tFile\tInput\tAccumulator\t\r\n\r\nWMMA\t8\t"a"\tF16\tF32\t\r\n'
        )
        self.write("index.tsv", text)
        self.assertEqual(self.json(*RECORDINGS, "--device", "sim:8.0"), expected)

    def test_bad_recordings_are_refused_with_their_cause(self):
        self.assertIn("index.tsv: No such file", self.headroom(*RECORDINGS, exits=2).stderr)
        for changes, cause in [
            ({"d_f32": None}, "it has no tensor 'd_f32'"),
            ({"a": bits("f", [1, 1], [1])}, "tensor 'a' is U32; the bits of f16 are U16"),
            ({"a": bits("e", [1], [1])}, "tensor 'a' has 1 dimensions"),
            ({"b": recording(k=4)["b"]}, "the shapes of 'a' and 'b' disagree"),
            ({"c_f32": bits("f", [1], [1])}, "the shapes of 'a' and 'c_f32' disagree"),
            (recording(k=0), "it must hold from 1 to"),
        ]:
            self.record("a 8.0 f16 f32 wmma", **changes)
            self.assertIn(f"index.tsv:2: ./a: {cause}", self.headroom(*RECORDINGS, exits=2).stderr)
        for text, cause in [
            (HEADING, "it lists no recording"),
            (HEADING.replace("\t", ","), "no tab-separated column is headed 'file'"),
            (HEADING + "a\tCard\t8,0\tf16\tf32\twmma", "'8,0' is not a compute capability"),
            (HEADING + "a\tCard\t8.0", "input: it is empty"),
        ]:
            self.write("index.tsv", text)
            self.assertIn(cause, self.headroom(*RECORDINGS, exits=2).stderr)


class SeededTest(BitsTest):
    def test_a_card_that_differs_in_one_bit_of_mma_is_found_there_alone(self):
        self.configure(cards="7.5", faults="odd_sums")
        found = self.json("bits", exits=1)["dot_products"]
        self.assertEqual(
            {(one["instruction"], one["differing"] / one["results"]) for one in found},
            {("mma.m16n8k8", 0.5), ("wmma.m16n16k16", 0)},
        )
        example = found[0]["first"][0]
        self.assertEqual(int(example["bits"], 16) ^ int(example["against_bits"], 16), 1)

    def test_a_fault_is_a_finding_and_the_rest_is_named(self):
        self.configure(fail="cuLaunchKernel:700:3")
        report = self.json("bits", exits=1)
        self.assertEqual((len(report["dot_products"]), len(report["failed"])), (2, 1))
        self.assertRegex(notes(report, "not_run")[0], "^the remaining seeded")

    def test_it_needs_a_card(self):
        for arguments in [(), TINY]:
            done = self.headroom("bits", *arguments, "--device", "sim:8.0", exits=2)
            self.assertIn("sim:8.0 is no card", done.stderr)
        self.env["CUDA_VISIBLE_DEVICES"] = ""
        self.assertIn("no gpu:0", self.headroom("bits", exits=3).stderr)
        self.assertIn("no GPU", self.headroom("bits", "--device", "auto", exits=3).stderr)


class CasesTest(BitsTest):
    def test_the_simulator_splits_the_work_as_the_card_does(self):
        """The splits follow the multiprocessors, of which a stand-in has 2 and sim:9.0 has 132."""
        self.configure(cards="9.0")
        report = self.json("bits", "op=prefill,decode", "q_heads=1", "q_len=2", "kv_len=3000")
        self.assertEqual(
            [
                (one["kernel"], one["output"], one["elements"], one["differing"], one["first"])
                for one in report["outputs"]
            ],
            [
                (kernel, output, elements, 0, None)
                for kernel in ("prefill_wgmma", "prefill_mma", "decode_mma")
                for output, elements in [("out", 128), ("lse", 2)]
            ],
        )
        self.assertEqual(report["dot_products"], [])

    def test_differences_are_reported_and_do_not_fail(self):
        self.configure(faults="odd_sums")
        lse = self.json("bits", *TINY)["outputs"][1]
        self.assertIn(lse["differing"], range(1, 17))
        first = lse["first"]
        ulps = abs(int(first["bits"], 16) - int(first["against_bits"], 16))
        self.assertIn(ulps, range(1, lse["max_ulps"] + 1))
        text = self.headroom("bits", *TINY).stdout
        self.assertIn(f"{first['bits']} against {first['against_bits']}", text)
        self.assertRegex(text, rf"prefill_mma +lse +1 +16 +{lse['differing']} +{lse['max_ulps']}\n")

    def test_kernels_can_be_chosen_and_recordings_added(self):
        self.configure(cards="7.5,9.0")
        found = self.json("bits", *TINY, "--device", "gpu:1", "--kernel", "PREFILL_MMA")["outputs"]
        self.assertEqual({one["kernel"] for one in found}, {"prefill_mma"})
        self.record("a 8.0 f16 f32 wmma")
        report = self.json(*RECORDINGS, *TINY)
        self.assertTrue(report["outputs"] and report["dot_products"])
        for arguments, cause in [
            ((*TINY, "--kernel", "cublas"), "the simulator cannot run cublas"),
            ((*TINY, "--kernel", "prefil_mma"), "did you mean 'prefill_mma'"),
            (("--kernel", "prefill_mma"), "--kernel needs cases"),
        ]:
            self.assertIn(cause, self.headroom("bits", *arguments, exits=2).stderr)

    def test_a_case_that_either_side_refuses_gives_no_verdict(self):
        self.configure(cards="7.5")
        self.write(
            "s.yaml",
            "sweeps: [{op: prefill, q_len: 8, dtype: [f16, bf16]}, {op: decode, gpu_only: true}]",
        )
        report = self.json("bits", "s.yaml", exits=3)
        self.assertEqual(len(report["outputs"]), 2)
        self.assertRegex(" ".join(notes(report, "not_run")), "prefill bf16.*decode.*for GPUs only")
        self.configure(fail="cuMemAlloc_v2:2")
        self.assertEqual(self.json("bits", *TINY, exits=3)["not_run"][0]["device"], "gpu:0")

    def test_a_fault_is_a_finding_and_the_rest_is_named(self):
        self.configure(fail="cuLaunchKernel:700:2")
        report = self.json("bits", "op=prefill", "q_heads=1", "q_len=1,2,3", exits=1)
        self.assertEqual((len(report["outputs"]), len(report["failed"])), (2, 1))
        self.assertRegex(notes(report, "not_run")[0], "^the remaining kernels and cases")
