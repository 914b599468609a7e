"""`headroom replay`, on files whose answers are known by hand."""

import json
import math
from xml.etree import ElementTree

from tests import tensor_file
from tests.cli import CliTest
from tests.tensor_file import Tensor

NAN = math.nan


def rows_of(shape, values, dtype="F16"):
    """A tensor whose rows of 8 channels each repeat one value."""
    return Tensor.of(dtype, [*shape, 8], [value for value in values for _ in range(8)])


def prefill():
    """Zero queries weigh their keys equally, so the causal outputs are running means."""
    lengths = Tensor.of("I32", [2], [0, 3])
    return {
        "q": rows_of([3, 1], [0, 0, 0]),
        "k": rows_of([3, 1], [1, 2, 3]),
        "v": rows_of([3, 1], [2, 4, 9]),
        "cu_seqlens_q": lengths,
        "cu_seqlens_k": lengths,
    }


def decode():
    cache = rows_of([2, 2, 1], [9, NAN, 2, 4])
    return {
        "q": rows_of([2, 1, 1], [0, 0]),
        "k_cache": cache,
        "v_cache": cache,
        "page_table": Tensor.of("I32", [2, 2], [1, 0, -1, -1]),
        "kv_lens": Tensor.of("I32", [2], [3, 0]),
    }


def widened(tensors):
    return {
        name: Tensor.of("F32", tensor.shape, tensor.values()) if tensor.dtype == "F16" else tensor
        for name, tensor in tensors.items()
    }


class ReplayTest(CliTest):
    def replay(self, op, tensors, *arguments, exits=0, **metadata):
        self.write("case.safetensors", tensor_file.encode(tensors, {"op": op, **metadata}))
        return self.headroom(
            "replay", "case.safetensors", "--device", "sim:8.0", *arguments, exits=exits
        )

    def assert_outputs(self, out, lse):
        written = tensor_file.read(self.folder / "out.safetensors")
        self.assertEqual(written["out"], out)
        self.assertEqual(written["lse"].shape, out.shape[:-1])
        for actual, expected in zip(written["lse"].values(), lse, strict=True):
            self.assertAlmostEqual(actual, expected, places=5)

    def test_prefill_is_judged_by_the_reference_and_written(self):
        done = self.replay("prefill", prefill(), "--out", "out.safetensors")
        self.assertIn("Judged by the float64 reference", done.stdout)
        self.assert_outputs(rows_of([3, 1], [2, 3, 5]), [0, math.log(2), math.log(3)])

    def test_metadata_changes_the_mask(self):
        self.replay("prefill", prefill(), "--out", "out.safetensors", causal="True", window="2")
        self.assert_outputs(rows_of([3, 1], [2, 3, 6.5]), [0, math.log(2), math.log(2)])

    def test_decode_follows_the_page_table_and_ignores_nan(self):
        self.replay("decode", decode(), "--out", "out.safetensors")
        self.assert_outputs(rows_of([2, 1, 1], [5, 0]), [math.log(3), -math.inf])

    def test_a_wrong_expectation_is_blamed_on_the_file(self):
        self.replay("prefill", prefill() | {"out": rows_of([3, 1], [2, 3, 5])})
        wrong = prefill() | {"out": rows_of([3, 1], [2, 3.125, 5])}
        done = self.replay("prefill", wrong, "--json", "r.json", "--junit", "r.xml", exits=1)
        self.assertIn(
            "wrong file case.safetensors\n  float64 contradicts the file's own out: "
            "expected 3.125, actual 3 at channel 0 of the worst row: sequence 0, query 1, head 0",
            done.stdout,
        )
        self.assertRegex(done.stdout, r"differ from the float64 reference by \d\d\.")
        written = json.loads((self.folder / "r.json").read_text())
        for row in written["results"]:
            self.assertEqual(row["status"], "pass")
            self.assertLess(row["error_over_tolerance"], 0.5)
        self.assertEqual(written["files"][0]["expected"]["status"], "wrong")
        failed = ElementTree.parse(self.folder / "r.xml").findall(".//testcase[failure]")
        self.assertEqual([case.get("name") for case in failed], ["case.safetensors"])
        self.replay("prefill", wrong, "--tolerance", "100")

        finite = Tensor.of("F32", [2, 1, 1], [math.log(3), -1e30])
        self.assertIn(
            "the file's own lse: expected -1e+30, actual -inf",
            self.replay("decode", decode() | {"lse": finite}, exits=1).stdout,
        )
        self.replay("prefill", prefill() | {"out": rows_of([3, 1], [2, NAN, 5])}, exits=1)

    def test_what_is_not_understood_gives_no_verdict(self):
        mask = {"attn_mask": Tensor.of("F32", [3, 3], [0] * 9)}
        for op, tensors, metadata, named in [
            ("prefill", prefill() | mask, {}, "tensor 'attn_mask'"),
            ("prefill", prefill() | {"Out": rows_of([3, 1], [0, 0, 0])}, {}, "tensor 'Out'"),
            ("decode", decode() | {"k": rows_of([1, 1], [0])}, {}, "tensor 'k'"),
            ("prefill", prefill(), {"is_causal": "false"}, "metadata 'is_causal' = 'false'"),
            ("prefill", prefill(), {"Causal": "false"}, "metadata 'Causal' = 'false'"),
            ("prefill", prefill(), {"k_scale": "2"}, "metadata 'k_scale' = '2'"),
            ("prefill", prefill(), {"alibi": "true"}, "metadata 'alibi' = 'true'"),
            ("prefill", prefill(), {"layout": "head_major"}, "metadata 'layout' = 'head_major'"),
            ("prefill", prefill(), {"head_dim": "4"}, "metadata 'head_dim' = '4'"),
        ]:
            with self.subTest(named):
                done = self.replay(op, tensors, "--json", "-", "--out", "o", exits=3, **metadata)
                written = json.loads(done.stdout)
                (row,) = written["results"]
                self.assertEqual(row["status"], "unchecked")
                self.assertIn(named, row["reason"])
                self.assertEqual(written["files"][0]["not_understood"], [named])
                self.assertFalse((self.folder / "o").exists())

    def test_notes_and_true_statements_are_harmless(self):
        notes = {"source": "x", "Format": "pt", "torch_version": "2", "note_prompt": "mask"}
        self.replay("prefill", prefill(), head_dim="8", alibi="false", **notes)

    def test_a_scale_of_a_16_bit_cache_is_followed(self):
        self.replay("decode", decode() | {"out": rows_of([2, 1, 1], [10, 0])}, v_scale="2")

    def several(self, *files):
        return [
            self.write(f"{i}.safetensors", tensor_file.encode(tensors, {"op": op})).name
            for i, (op, tensors) in enumerate(files)
        ]

    def test_several_files_each_get_their_verdict(self):
        wrong = prefill() | {"out": rows_of([3, 1], [2, 3, 6])}
        masked = prefill() | {"mask": rows_of([1, 1], [0])}
        good, paged, bad, unknown = self.several(
            ("prefill", prefill()), ("decode", decode()), ("prefill", wrong), ("prefill", masked)
        )
        on = ("--device", "sim:8.0")
        rows = self.rows("replay", good, paged, *on)
        self.assertEqual(
            {(row["file"], row["case"]["op"]) for row in rows},
            {(good, "prefill"), (paged, "decode")},
        )
        files = self.json("replay", bad, unknown, good, *on, exits=1)["files"]
        self.assertEqual([file["file"] for file in files], [bad, unknown, good])
        self.assertEqual([bool(file["expected"]) for file in files], [True, False, False])
        self.headroom("replay", unknown, good, *on, exits=3)
        self.headroom("replay", good, paged, *on, "--kernel", "prefill_mma", exits=3)
        self.assertEqual(self.headroom("replay", good, "none", *on, exits=2).stdout, "")
        self.assertIn("one file", self.headroom("replay", good, bad, "--out", "o", exits=2).stderr)

    def test_rows_are_stored_only_with_a_database(self):
        files = self.several(("prefill", prefill()), ("prefill", prefill()))
        rows = self.rows("replay", *files, "--device", "sim:8.0")
        self.assertFalse(self.db.exists())
        self.headroom("replay", *files, "--device", "sim:8.0", "--db", self.db, "--label", "x")
        (run,) = self.json("runs")["runs"]
        self.assertEqual((run["label"], run["passed"], run["pairs_done"]), ("x", len(rows), 2))

    def test_a_wrong_file_is_stored_for_the_gate(self):
        for label, last, exits in [("base", 5, 0), ("head", 6, 1), ("mended", 5, 0)]:
            tensors = prefill() | {"out": rows_of([3, 1], [2, 3, last])}
            self.replay("prefill", tensors, "--db", self.db, "--label", label, exits=exits)
        done = self.headroom("gate", "--base", "base", "--head", "head", exits=1)
        self.assertIn("float64 contradicts", done.stdout)
        self.headroom("gate", "--base", "head", "--head", "mended")

    def test_rows_that_have_no_answer_give_no_verdict(self):
        for name, values in [("v", [2, 4, math.inf]), ("v", [2, 4, NAN]), ("k", [1, 2, NAN])]:
            with self.subTest(name=name, values=values):
                tensors = prefill() | {name: rows_of([3, 1], values)}
                tensors["out"] = rows_of([3, 1], [2, 3, 1000])
                self.assertIn("gives no answer", self.replay("prefill", tensors, exits=3).stdout)
                tensors["out"] = rows_of([3, 1], [2, 1000, 1000])
                self.assertIn("wrong file", self.replay("prefill", tensors, exits=1).stdout)

    def test_logits_that_float32_cannot_settle_give_no_verdict(self):
        vast = rows_of([3, 1], [6e4] * 3)
        tensors = prefill() | {"q": vast, "k": vast, "out": rows_of([3, 1], [0, 0, 0])}
        self.assertIn("unchecked file", self.replay("prefill", tensors, exits=3).stdout)

    def test_files_with_long_paths_are_stored_apart(self):
        folder = self.folder.joinpath(*["x" * 200] * 3)
        folder.mkdir(parents=True)
        content = tensor_file.encode(prefill(), {"op": "prefill"})
        files = [self.write(folder / name, content) for name in "ab"]
        self.headroom("replay", *files, "--device", "sim:8.0", "--db", self.db)
        self.assertEqual(self.json("runs")["runs"][0]["passed"], 2)

    def test_a_name_that_is_given_twice_is_refused(self):
        metadata = {"op": "prefill", "causal": "false", "CAUSAL": "true"}
        content = tensor_file.encode(prefill() | {"Q": prefill()["k"]}, metadata)
        for name in (b'"causal"', b'"q"'):
            path = self.write("case.safetensors", content.replace(name.upper(), name))
            done = self.headroom("replay", path, "--device", "sim:8.0", exits=2)
            self.assertIn(f"{name.decode()} is given twice", done.stderr)

    def test_an_f32_file_is_cast_and_says_so(self):
        for values, arguments, metadata, dtype in [
            ([2.1, 4, 9], [], {}, "f16"),
            ([2e5, 4, 9], [], {}, "bf16"),
            ([2.1, 4, 9], [], {"dtype": "torch.bfloat16"}, "bf16"),
            ([2.1, 4, 9], ["--cast", "bf16"], {"dtype": "f16"}, "bf16"),
        ]:
            with self.subTest((values, arguments, metadata)):
                tensors = widened(prefill()) | {"v": rows_of([3, 1], values, "F32")}
                done = self.replay("prefill", tensors, "--json", "-", *arguments, **metadata)
                self.assertRegex(done.stderr, rf"Cast to {dtype}, .*: q \(F32\), k \(F32\), v ")
                written = json.loads(done.stdout)
                self.assertEqual(written["files"][0]["cast"], dtype)
                self.assertEqual({row["case"]["dtype"] for row in written["results"]}, {dtype})
        self.replay("decode", widened(decode()), "--out", "out.safetensors")
        self.assert_outputs(rows_of([2, 1, 1], [5, 0]), [math.log(3), -math.inf])

    def test_a_stated_cast_takes_mixed_inputs_but_no_overflow(self):
        self.replay("prefill", prefill() | {"k": widened(prefill())["k"]}, "--cast", "f16")
        large = prefill() | {"v": rows_of([3, 1], [2e5, 4, 9], "F32")}
        done = self.replay("prefill", large, "--cast", "f16", exits=2)
        self.assertIn("'v' has values past the range of f16", done.stderr)

    def test_the_cast_is_not_blamed_on_the_file(self):
        """In f16 the first two keys are equal. As stored, the second weighs e times as much."""
        out = rows_of([3, 1], [2, (2 + 4 * math.e) / (1 + math.e), 9], "F32")
        tensors = widened(prefill()) | {
            "q": rows_of([3, 1], [1, 1, 1], "F32"),
            "k": rows_of([3, 1], [1024, 1024.125, 1040], "F32"),
        }
        self.replay("prefill", tensors | {"out": out}, scale="1")
        rounded = rows_of([3, 1], [2, 3, 9], "F32")
        self.replay("prefill", tensors | {"out": rounded}, scale="1", exits=1)

    def test_the_outputs_of_an_f32_file_get_the_tolerance_of_bf16(self):
        """Each output is that of one token, and is 1."""
        ends = Tensor.of("I32", [2], [0, 1])
        attention = {name: rows_of([1, 1], [x], "F32") for name, x in dict(q=0, k=0, v=1).items()}
        attention |= {"cu_seqlens_q": ends, "cu_seqlens_k": ends}
        scan = {name: rows_of([1, 1], [x], "F32") for name, x in dict(x=1, B=1, C=1 / 8).items()}
        scan |= {"dt": Tensor.of("F32", [1, 1], [1]), "A": Tensor.of("F32", [1], [-1])}
        scan |= {"cu_seqlens": ends}
        dout = {"dout": attention["v"]}
        for op, tensors, output, metadata in [
            ("prefill", attention, "out", {}),
            ("prefill_backward", attention | dout, "dv", {}),
            ("prefill_backward", attention | dout, "out", {}),
            ("ssd_scan", scan, "out", {"dt_softplus": "false"}),
            ("ssd_backward", scan | dout, "dx", {"dt_softplus": "false"}),
        ]:
            for value, exits in (1 + 2**-8, 0), (1.1, 1):
                with self.subTest((op, output, value)):
                    own = {output: rows_of([1, 1], [value], "F32")}
                    self.replay(op, tensors | own, exits=exits, **metadata)

    def test_bad_files_name_the_cause(self):
        without_v = {name: tensor for name, tensor in prefill().items() if name != "v"}
        for op, tensors, cause in [
            ("prefil", prefill(), "did you mean 'prefill'?"),
            ("prefill", without_v, "no tensor 'v'"),
            (
                "prefill",
                prefill() | {"v": rows_of([2, 1], [1, 1])},
                "has shape [2, 1, 8]; the others imply [3, 1, 8]",
            ),
            (
                "prefill",
                prefill() | {"k": Tensor.of("F32", [3, 1, 8], [0] * 24)},
                "'k' is F32; it must be f16",
            ),
            (
                "prefill",
                prefill() | {"cu_seqlens_k": Tensor.of("I32", [2], [0, 4])},
                "must run from 0 to the number of rows, 3",
            ),
            (
                "prefill",
                prefill() | {"cu_seqlens_q": Tensor.of("I32", [3], [0, 5, 3])},
                "falls at index 2",
            ),
            (
                "prefill",
                prefill() | {"cu_seqlens_q": Tensor.of("I64", [2], [0, 3])},
                "it must be i32",
            ),
            ("decode", decode() | {"kv_lens": Tensor.of("I32", [2], [5, 0])}, "kv_lens[0] is 5"),
            (
                "decode",
                decode() | {"kv_lens": Tensor.of("I32", [2], [3, 1])},
                "page_table[1, 0] is -1",
            ),
        ]:
            with self.subTest(cause):
                self.assertIn(cause, self.replay(op, tensors, exits=2).stderr)

    def test_a_truncated_file_leaves_the_old_output(self):
        whole = tensor_file.encode(prefill(), {"op": "prefill"})
        kept = self.write("out.safetensors", "old")
        for length in (0, 7, 40, len(whole) - 1):
            self.write("cut.safetensors", whole[:length])
            done = self.headroom("replay", "cut.safetensors", "--out", kept, exits=2)
            self.assertRegex(done.stderr, "cut.safetensors: .*(truncated|too short)")
        self.assertEqual(kept.read_text(), "old")
