"""`headroom launch`: the file format, the judging and the exit codes."""

import json
import shlex

from tests import tensor_file
from tests.cli import CliTest
from tests.tensor_file import Tensor

SCALE = """\
.version 8.0
.target sm_80
.address_size 64
.visible .entry scale(.param .u64 data, .param .f32 factor) {
  .reg .b64 %rd<3>;
  .reg .b32 %r<3>;
  ld.param.u64 %rd0, [data];
  ld.param.f32 %r0, [factor];
  mov.u32 %r1, %tid.x;
  mad.wide.u32 %rd1, %r1, 4, %rd0;
  ld.global.f32 %r2, [%rd1];
  mul.f32 %r2, %r2, %r0;
  st.global.f32 [%rd1], %r2;
  ret;
}
"""

LAUNCH = {
    "module": "kernel.ptx",
    "entry": "scale",
    "tensors": "tensors.safetensors",
    "cc": "8.0",
    "grid": [1, 1, 1],
    "block": [4, 1, 1],
    "shared_bytes": 0,
    "args": [{"tensor": "data"}, {"f32": 2}],
    "expect": [{"tensor": "data", "equals": "doubled", "atol": 0, "rtol": 0.01}],
}

TENSORS = {
    "data": Tensor.of("F32", [4], [1, 2, 3, 4]),
    "doubled": Tensor.of("F64", [4], [2, 4, 6, 8]),
    "bytes": Tensor("U8", [8], bytes(8)),
    "big": Tensor.of("U64", [1], [2**63]),
    "bigger": Tensor.of("U64", [1], [2**63 + 1]),
}


class LaunchTest(CliTest):
    def prepare(self, ptx=SCALE, **changes):
        self.write("kernel.ptx", ptx)
        self.write("tensors.safetensors", tensor_file.encode(TENSORS))
        return self.write("launch.json", json.dumps(LAUNCH | changes))

    def test_a_pass_writes_every_tensor_and_counts(self):
        rows = self.rows(
            "launch", self.prepare(), "--out", "after.safetensors", "--device", "sim:8.0,sim:9.0"
        )
        self.assertEqual(
            [(row["status"], row["cc"]) for row in rows], [("pass", "8.0"), ("pass", "9.0")]
        )
        self.assertEqual(rows[0]["counters"]["instructions"], 8)
        after = tensor_file.read(self.folder / "after.safetensors")
        self.assertEqual(after, TENSORS | {"data": Tensor.of("F32", [4], [2, 4, 6, 8])})

    def test_files_saved_on_windows(self):
        launch = self.prepare("\ufeff" + SCALE.replace("\n", "\r\n"))
        launch.write_text("\ufeff" + launch.read_text() + "\r\n\r\n")
        self.assertEqual(self.rows("launch", launch)[0]["status"], "pass")

    def test_findings(self):
        for changes, status, fault, reason in [
            ({"args": [{"tensor": "data"}, {"f32": 2.5}]}, "wrong", None, "expected 2, actual 2.5"),
            ({"args": [{"tensor": "data"}, {"f32": float("nan")}]}, "wrong", None, "nan"),
            (
                {"expect": [{"tensor": "big", "equals": "bigger", "atol": 5}]},
                "wrong",
                None,
                "9223372036854775809",
            ),
            ({"block": [5, 1, 1]}, "fault", "out-of-bounds", "data"),
            ({"grid": [1, 70000, 1]}, "fault", "launch-limit", "65535"),
            ({"cc": "7.5"}, "fault", "unsupported-arch", "80"),
        ]:
            with self.subTest(changes):
                (row,) = self.rows("launch", self.prepare(**changes), exits=1)
                self.assertEqual((row["status"], row["fault"]), (status, fault))
                self.assertIn(reason, row["reason"])

    def test_with_nothing_expected_it_says_what_was_checked(self):
        launch = self.prepare()
        launch.write_text(json.dumps({key: LAUNCH[key] for key in LAUNCH if key != "expect"}))
        self.assertIn("checked only for faults", self.headroom("launch", launch).stdout)
        self.assertIsNone(self.rows("launch", self.prepare())[0]["reason"])

    def test_an_offset_counts_elements(self):
        def launch(offset, exits):
            args = [{"offset": offset, "tensor": "data"}, {"f32": 2}]
            path = self.prepare(args=args, block=[2], expect=[])
            return self.headroom("launch", path, "--out", "after.safetensors", exits=exits)

        launch(2, exits=0)
        after = tensor_file.read(self.folder / "after.safetensors")
        self.assertEqual(after["data"], Tensor.of("F32", [4], [1, 2, 6, 8]))
        self.assertIn("'data' (16 bytes) at offset 16", launch(3, exits=1).stdout)
        for offset in (5, -1, "2"):
            self.assertIn("not a whole number from 0 to 4", launch(offset, exits=2).stderr)

    def test_a_tensor_marked_unwritten(self):
        (row,) = self.rows("launch", self.prepare(unwritten=["data"]), exits=1)
        self.assertEqual(row["fault"], "uninitialized")
        zeroes = SCALE.replace("ld.global.f32 %r2, [%rd1]", "mov.f32 %r2, 0.0")
        marked = {
            "unwritten": ["data"],
            "expect": [{"tensor": "data", "equals": "doubled", "atol": 9}],
        }
        self.headroom("launch", self.prepare(zeroes, **marked))
        (row,) = self.rows("launch", self.prepare(zeroes, block=[3], **marked), exits=1)
        self.assertEqual(row["reason"], "data[3] was never written")
        for names in (["doubled"], [4], "data"):
            done = self.headroom("launch", self.prepare(unwritten=names), exits=2)
            self.assertIn("unwritten", done.stderr)

    def test_only_bytes_that_are_not_compared_may_have_padding(self):
        padded = SCALE.replace("st.global.f32 [%rd1], %r2", "st.global.v2.b32 [%rd1], {%r1, %r3}")
        padded = padded.replace("%r<3>", "%r<4>")

        def launch(tensor, expect, **changes):
            arguments = [{"tensor": tensor}, {"f32": 2}]
            checks = [{"tensor": tensor, "equals": tensor}] if expect else []
            return self.prepare(padded, block=[1], args=arguments, expect=checks, **changes)

        def assert_fault(path):
            (row,) = self.rows("launch", path, exits=1)
            self.assertEqual(row["fault"], "uninitialized")
            self.assertRegex(row["reason"], "at offset 4; kernel scale copied it")

        self.headroom("launch", launch("bytes", False))
        assert_fault(launch("bytes", True))
        assert_fault(launch("data", False))
        assert_fault(launch("data", True, unwritten=["data"]))

    def test_an_unknown_instruction_gives_no_verdict(self):
        (row,) = self.rows(
            "launch", self.prepare(SCALE.replace("ret;", "suq.width.b32 %r0, [%rd0];")), exits=3
        )
        self.assertEqual(row["status"], "unchecked")
        self.assertRegex(row["reason"], r"suq[\s\S]*14|14[\s\S]*suq")

    def test_an_unknown_key_gives_no_verdict(self):
        expectation = LAUNCH["expect"][0]
        mapped = {"tensor": "data", "dims": [4], "strides": [], "box": [4], "fill": "nan"}
        for changes, named in [
            ({"shared": 1024}, '"shared"'),
            ({"Shared_Bytes": 1024}, '"Shared_Bytes"'),
            ({"expect": [expectation | {"tol": 1}]}, '"tol" in expect[0]'),
            ({"args": [{"tensor_map": mapped}]}, '"fill" in args[0]'),
            ({"cluster": [2, 1, 1]}, '"cluster" other than'),
        ]:
            with self.subTest(named):
                (row,) = self.rows("launch", self.prepare(**changes), "--out", "o", exits=3)
                self.assertEqual(row["status"], "unchecked")
                self.assertIn(named, row["reason"])
                self.assertFalse((self.folder / "o").exists())
        self.headroom(
            "launch", self.prepare(comment="x", cluster=[1], expect=[expectation | {"note": "x"}])
        )

    def test_a_key_that_is_given_twice_is_refused(self):
        wrong = self.prepare(args=[{"tensor": "data"}, {"f32": 3}]).read_text()
        for text, cause in [
            (wrong[:-1] + ',\n"expect": []}', 'launch.json:2: the key "expect" is given twice'),
            (wrong.replace('"rtol": 0.01', '"rtol": 0.01, "rtol": 9'), '"rtol" is given twice'),
        ]:
            done = self.headroom("launch", self.write("launch.json", text), exits=2)
            self.assertIn(cause, done.stderr)
        right = self.prepare(note='"cc": {\\', comment="it's }").read_text()
        commented = right[:-1] + ' /* "cc": */ // "cc": it\'s\n}'
        self.headroom("launch", self.write("launch.json", commented))

    def test_a_tensor_that_is_compared_with_itself_is_named_and_may_hold_no_nan(self):
        itself = [{"tensor": "data", "equals": "data"}]
        done = self.headroom("launch", self.prepare(expect=itself))
        self.assertIn("'data' is compared with itself", done.stderr)
        spoiled = [{"tensor": "data"}, {"f32": float("nan")}]
        self.headroom("launch", self.prepare(expect=itself, args=spoiled), exits=1)

    def test_an_output_that_is_not_written_is_named(self):
        done = self.headroom("launch", self.prepare(shared=1), "--out", "o", exits=3)
        self.assertIn("--out has no effect", done.stderr)

    def test_a_cluster_may_repeat_the_kernels_own(self):
        ptx = SCALE.replace("sm_80", "sm_90").replace(") {", ")\n.reqnctapercluster 2, 1\n{")
        ptx = ptx.replace("%tid.x", "%ctaid.x")
        shape = {"cc": "9.0", "grid": [4], "block": [1]}
        self.headroom("launch", self.prepare(ptx, cluster=[2, 1, 1], **shape))
        self.headroom("launch", self.prepare(ptx, cluster=[4, 1, 1], **shape), exits=3)

    def test_rows_are_stored_only_with_a_database_and_can_be_gated(self):
        self.headroom("launch", self.prepare())
        self.assertIn(
            "needs --db", self.headroom("launch", "launch.json", "--label", "x", exits=2).stderr
        )
        self.assertFalse(self.db.exists())
        grown = SCALE.replace(
            "  ret;", "  .shared .b32 tile[8192];\n  st.shared.b32 [tile], 0;\n  ret;"
        )
        for label, ptx, shared in [("base", SCALE, 0), ("same", SCALE, 0), ("grown", grown, 32768)]:
            (row,) = self.rows("launch", self.prepare(ptx), "--db", self.db, "--label", label)
            self.assertEqual(row["resources"]["shared_bytes"], shared)
        self.headroom("gate", "--base", "base", "--head", "same")
        done = self.headroom("gate", "--base", "base", "--head", "grown", exits=1)
        self.assertRegex(done.stdout, "shared")
        self.assertRegex(done.stdout, "instructions")
        command = done.stdout.split("$ ")[1].splitlines()[0]
        shown = self.headroom(*shlex.split(command)[1:]).stdout
        self.assertIn("shared_bytes: base 0, here 32768", shown)

    def test_other_arguments_or_another_name_are_another_case(self):
        keys = [
            self.rows("launch", self.prepare(expect=[], **changes))[0]["key"]
            for changes in (
                {},
                {"block": [2]},
                {"name": "b"},
                {"args": [{"tensor": "data"}, {"f32": 3}]},
            )
        ]
        self.assertEqual([keys.index(key) for key in keys], [0, 0, 2, 3])

    def test_bad_files_name_the_cause(self):
        for changes, cause in [
            ({"ptx": SCALE[:200]}, "kernel.ptx"),
            ({"ptx": "\0" + SCALE}, "NUL bytes"),
            ({"entry": "other"}, "other"),
            ({"args": [{"null": False}]}, '"null" must be true'),
            ({"module": "none.ptx"}, "none.ptx: No such file"),
            ({"grid": [1, -1, 1]}, '"grid": -1 is not'),
            ({"block": [0, 1, 1]}, "each at least 1"),
            ({"args": [{"tensor": "data"}]}, "takes 2 arguments, and was given 1"),
            ({"args": [{"tensor": "data"}, {"i64": 2}]}, "argument 1 has 8 bytes"),
            ({"args": [{"tensor": "data"}, {"i32": 2**32}]}, "args[1]: 4294967296 is not"),
            ({"args": [{"tensor": "dta"}]}, "args[0]: the tensor file has no 'dta'"),
            (
                {
                    "args": [
                        {"tensor_map": {"tensor": "data", "dims": [4], "strides": [4], "box": [4]}}
                    ]
                },
                "one fewer",
            ),
            (
                {"expect": [{"tensor": "data", "equals": "big"}]},
                "'data' has 4 elements, and 'big' 1",
            ),
        ]:
            with self.subTest(cause):
                self.assertIn(
                    cause, self.headroom("launch", self.prepare(**changes), exits=2).stderr
                )
