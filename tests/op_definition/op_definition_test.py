"""Ops that plugins give as an hr_op_definition, as they are and with mistakes put in."""

import os
import shutil
import subprocess

from tests import tensor_file
from tests.cli import ROOT
from tests.standin.gpu import BRIEFLY, GpuTest
from tests.tensor_file import Tensor

PLUGIN = ("--plugin", "op.so")
ON = (*PLUGIN, "--device", "sim:8.0")


class DefinitionTest(GpuTest):
    sources = ()

    def build(self, *edits):
        """Compiles the first source, with each (old, new) replaced wherever it is."""
        shutil.copytree(ROOT / "kernels/api", self.folder / "headroom", dirs_exist_ok=True)
        texts = {path.name: path.read_text() for path in self.sources}
        for old, new in edits:
            self.assertIn(old, "".join(texts.values()))
            texts = {name: text.replace(old, new) for name, text in texts.items()}
        for name, text in texts.items():
            self.write(name, text)
        command = f"cc -Wall -Wextra -Werror -shared -fPIC -I. {self.sources[0].name} -o op.so -lm"
        subprocess.run(command.split(), cwd=self.folder, check=True)

    def reason(self, *arguments, exits):
        (row,) = self.rows("run", *arguments, exits=exits)
        return row["reason"]

    def refusal(self, *arguments):
        return self.headroom(*arguments, *ON, exits=2).stderr

    def save(self, tensors, **metadata):
        return self.write("case", tensor_file.encode(tensors, metadata))


class RecurrenceTest(DefinitionTest):
    sources = [ROOT / "examples/recurrence_plugin" / n for n in ("plugin.c", "recurrence.ptx")]
    RAGGED = ("op=recurrence", "batch=5", "ragged=true", "seq_len=9", "head_dim=8")

    def test_ragged_batches_shards_layouts_and_patterns_pass(self):
        self.build()
        axes = ("tp=1,2,4", "layout=packed,padded,head_major,spread", "inputs=normal,long_memory")
        rows = self.rows("run", *self.RAGGED, *axes, *ON)
        self.assertEqual([(row["status"], row["judged_share"]) for row in rows], [("pass", 1)] * 24)
        whole = rows[0]["flops"]
        self.assertLess(whole, 3 * 4 * 9 * 4 * 8, "a sequence is empty, and others are short")
        self.assertEqual({row["flops"] * row["case"]["tp"] for row in rows}, {whole})
        self.assertIn("long_memory", self.refusal("run", "op=recurrence", "inputs=edges"))

    def test_random_cases_use_them_all(self):
        self.build()
        rows = self.rows("run", "--random", "60", "op=recurrence", "head_dim=8,72", "--strict", *ON)
        for axis in ("ragged", "inputs", "tp", "dtype"):
            self.assertGreater(len({row["case"][axis] for row in rows}), 1, axis)

    def test_a_state_that_is_not_read_or_not_written_is_wrong(self):
        self.build(("st.global.f32 [%state], %value;", ""))
        self.assertIn("final_state: expected", self.reason(*self.RAGGED, *ON, exits=1))
        self.build(("ld.global.f32 %value, [%state];", "mov.f32 %value, 0f00000000;"))
        self.assertIn("expected", self.reason(*self.RAGGED, "tp=2", *ON, exits=1))

    def test_an_own_pattern_shows_what_the_usual_one_hides(self):
        self.build(("fma.rn", "min.f32 %factor, %factor, 0f3F7FC000;\n  fma.rn"))
        case = ("op=recurrence", "heads=1", "seq_len=4", "inputs=normal,long_memory")
        rows = self.rows("run", *case, *ON, exits=1)
        self.assertEqual([row["status"] for row in rows], ["pass", "wrong"])

    def test_ranks_are_summed_only_where_the_op_says_so(self):
        self.build((".summed = true", ".summed = false"))
        rows = self.rows("run", *self.RAGGED, "tp=1,2", *ON, exits=1)
        self.assertEqual([row["status"] for row in rows], ["pass", "wrong"])

    def test_the_reference_is_called_once_for_each_sequence(self):
        start = "const double unit ="
        self.build((start, f'fprintf(stderr, "unit %ld\\n", sequence);\n{start}'))
        lines = self.headroom("run", *self.RAGGED, *ON).stderr.splitlines()
        self.assertEqual(
            [line for line in lines if line.startswith("unit")], [f"unit {i}" for i in range(5)]
        )

    def test_rows_that_the_reference_does_not_settle_give_no_verdict(self):
        give = "load->expect(load, OUT, token, out, tolerance);"
        for old, new, cause in [
            (give, f"if (token != 3) {give}", "1 of the rows: it left them out"),
            (give, f"{give} {give}", "a row twice"),
            (give, f"{give} load->expect(load, X, 0, out, 1);", "not in the unit"),
            ("load->unit_count = spec->batch", "load->unit_count = 4", "in no unit"),
            ("load->fill_normal(load, STATE, 0, 4);", "", "a NaN"),
        ]:
            with self.subTest(cause):
                self.build((old, new))
                self.assertIn(cause, self.reason(*self.RAGGED, *ON, exits=3))

    def test_timing_on_a_gpu_does_not_spoil_the_state(self):
        self.build()
        rows = self.rows("run", *self.RAGGED, "tp=1,2", *PLUGIN, *BRIEFLY)
        self.assertEqual([row["status"] for row in rows], ["pass"] * 2)
        self.assertTrue(all(row["timing"] for row in rows))

    def test_a_large_case_has_every_row_checked(self):
        case = ("op=recurrence", "batch=1500", "heads=1", "seq_len=1", "head_dim=4", *PLUGIN)
        case += ("--timing", "off", "--reference-flops", "10000")
        self.build()
        self.assertIn("no independent kernel", self.reason(*case, exits=3))

        with_baseline = (
            ("{&thread_per_channel,", "{&thread_per_channel, &baseline,"),
            (
                "const hr_op_definition *const headroom",
                'static const hr_kernel baseline = {sizeof baseline, "plain", "recurrence",'
                "HR_ROLE_BASELINE, .build = build};\nconst hr_op_definition *const headroom",
            ),
        )
        self.build(*with_baseline)
        row = self.by_kernel(*case)["recurrence_thread"]
        self.assertEqual(row["status"], "pass")
        self.assertLess(row["judged_share"], 0.5)

        # Only the kernel under test gets the flag, which now makes it skip one state.
        for sequence in (700, 701, 702):
            self.build(
                *with_baseline,
                ("spec->dtype == HR_BF16", "self->role == HR_ROLE_KERNEL"),
                ("@%bf16 shl.b32 %input, %bits, 16;", ""),
                (
                    "st.global.f32 [%state]",
                    f"setp.eq.and.u64 %done, %sequence, {sequence}, %bf16;\n"
                    "@!%done st.global.f32 [%state]",
                ),
            )
            row = self.by_kernel(*case, exits=1)["recurrence_thread"]
            self.assertRegex(row["reason"], f"final_state: .* row {sequence};")

    def test_replay_takes_the_files_lengths_and_both_states(self):
        self.build()
        tensors = {
            "x": Tensor.of("F16", [3, 1, 1], [1, 2, 3]),
            "decay": Tensor.of("F32", [3, 1], [0.5] * 3),
            "cu_seqlens": Tensor.of("I32", [4], [0, 1, 1, 3]),
            "state": Tensor.of("F32", [3, 1, 1], [2, 7, 4]),
            "final_state": Tensor.of("F32", [3, 1, 1], [2, 7, 5]),
        }
        axes = {"op": "recurrence", "batch": "3", "heads": "1", "head_dim": "1", "seq_len": "2"}
        self.headroom("replay", self.save(tensors, **axes), *ON, "--out", "out")
        written = tensor_file.read(self.folder / "out")
        self.assertEqual(
            {name: tensor.values() for name, tensor in written.items()},
            {"final_state": [2, 7, 5], "out": [2, 4, 5]},
        )
        stale = self.save(tensors | {"final_state": tensors["state"]}, **axes)
        self.assertIn("own final_state", self.headroom("replay", stale, *ON, exits=1).stdout)
        for axis, value, cause in [
            ("batch", "2", "has 4 entries"),
            ("seq_len", "1", "the longest sequence in 'cu_seqlens' is 2"),
            ("tp", "2", "tp must be 1"),
        ]:
            self.assertIn(cause, self.refusal("replay", self.save(tensors, **axes | {axis: value})))


class CopiesTest(DefinitionTest):
    sources = [ROOT / "tests/op_definition/copies.c"]
    CASE = ("op=copies", "head_dim=3")

    def test_41_tensors_with_a_forward_pass_and_summed_groups_pass(self):
        self.build()
        axes = ("tp=1,2,4", "groups=1,2", "layout=packed,padded,fused", "wide=yes", "sign=minus")
        rows = self.rows("run", *self.CASE, *axes, *ON)
        self.assertEqual([row["status"] for row in rows], ["pass"] * 18)
        self.assertIn(" wide sign=minus", rows[0]["name"])

    def test_the_last_tensors_are_judged(self):
        self.build(("i < FIRST_OUT; i++", "i < FIRST_OUT - 1; i++"))
        self.assertIn("dk: expected", self.reason(*self.CASE, *ON, exits=1))
        self.build(("tensors[i],", "tensors[i == 17 ? 16 : i],"))
        self.assertIn("out17: expected", self.reason(*self.CASE, *ON, exits=1))

    def test_a_write_into_a_projections_padding_is_a_fault(self):
        past_dk = "device->fill(device, stream, problem->tensors[DK].data + 12, 0, 1)"
        self.build(("return status;", f"return status ? status : {past_dk};"))
        self.assertIn(
            "between the rows of 'dq|dk'",
            self.reason(*self.CASE, "groups=1", "layout=fused", *ON, exits=1),
        )

    def test_copies_on_two_ranks_must_agree(self):
        unsummed = (("summed = true", "summed = false"), ("row, holders,", "row, 1 + 0 * holders,"))
        self.build(*unsummed)
        self.headroom("run", *self.CASE, "groups=1", "tp=2", *ON)
        # Each rank runs twice: on zeros, and then on its inputs. Only the last rank is right.
        self.build(
            *unsummed,
            ("hr_status status = HR_OK;", "static int runs; runs++; hr_status status = HR_OK;"),
            ("tensors[i],", "tensors[i == K && runs <= 2 ? 0 : i],"),
        )
        reason = self.reason(*self.CASE, "groups=1", "tp=2", *ON, exits=3)
        self.assertIn("the same part of 'dq|dk' wrote different values", reason)

    def test_replay_makes_what_the_forward_pass_would_unless_the_file_has_it(self):
        self.build()
        one = Tensor.of("F32", [3, 1, 1], [1, 2, 3])
        tensors = {name: one for name in ["k", *(f"in{i}" for i in range(18))]}
        axes = {"op": "copies", "heads": "1", "groups": "1", "head_dim": "1"}
        self.headroom("replay", self.save(tensors, **axes), *ON, "--out", "out")
        self.assertEqual(tensor_file.read(self.folder / "out")["dq"].values(), [2, 4, 6])
        (row,) = self.rows("replay", self.save(tensors | {"doubled": one}, **axes), *ON, exits=1)
        self.assertIn("dq: expected 6, actual 3", row["reason"])
        other_table = self.save(tensors | {"table": Tensor.of("I32", [1], [8])}, **axes)
        self.assertIn("'table' differs", self.refusal("replay", other_table))

    def test_mistakes_in_a_definition_are_named(self):
        for old, new, cause in [
            (".tensor_count = TENSORS", ".tensor_count = TABLE", "not below tensor_count"),
            ('"k", K,', '"k", DOUBLED,', "index 18, which is taken"),
            ('"k", K,', '"in3", K,', "'in3' shares a name"),
            (".forward = forward", ".forward = 0 ? forward : 0", "the op has no forward"),
            ("HR_TENSOR_FROM_FORWARD", "HR_TENSOR_IN_PLACE", "needs a result_name"),
            (
                "hr_declare(load, &doubled",
                "doubled.summed = 1; hr_declare(load, &doubled",
                "summed",
            ),
            ("gradients[0].summed = ", "", "'dk' is in a projection"),
            (".head_axis = 1", ".head_axis = 3", "no such head_axis"),
            ("load->unit_count = PAIRS + 2;", "", "sets no unit_count"),
            ('"minus"', '"plus"', "axis sign needs choices that differ"),
        ]:
            with self.subTest(cause):
                self.build((old, new))
                self.assertIn(cause, self.refusal("run", *self.CASE))
        self.build()
        self.assertIn("ragged has no meaning", self.refusal("run", *self.CASE, "ragged=true"))

    def test_a_rank_whose_tensors_are_not_its_part_is_refused(self):
        self.build((".shape = {TOKENS,", ".shape = {(int64_t)spec->axes[HEADS],"))
        self.assertIn("in more than its heads", self.reason(*self.CASE, "tp=2", *ON, exits=1))


class LookupTest(DefinitionTest):
    sources = [ROOT / "tests/op_definition/lookup.c"]
    CASE = ("op=lookup", "batch=3", "head_dim=8")
    VAST = "pool_pages=300000000"  # 19 GB, and past 2^32 elements

    def test_a_default_follows_other_axes_and_stays_out_of_the_key(self):
        self.build()
        rows = self.rows("run", *self.CASE, "heads=4", "pool_pages=12,13", *ON)
        self.assertEqual(["pool_pages" in row["key"] for row in rows], [False, True])
        rows = self.rows("run", *self.CASE, "heads=2,4", "tp=2", *ON)
        self.assertEqual([row["case"]["pool_pages"] for row in rows], [6, 12])
        self.build(("(double)spec->batch * spec->axes[HEADS]", "0.0 * spec->batch"))
        self.assertIn("pool_pages: 0 is out of range", self.refusal("run", *self.CASE))

    def test_random_cases_are_the_ops_own(self):
        self.build()
        for fixed, heads in [((), {20, 21, 22}), (("heads=5",), {5})]:
            rows = self.rows("run", "--random", "40", "op=lookup", *fixed, "--strict", *ON)
            cases = [row["case"] for row in rows]
            self.assertEqual({case["heads"] for case in cases}, heads)
            self.assertEqual({case["head_dim"] for case in cases}, {4, 8, 12})
            shares = {case["pool_pages"] / case["heads"] - case["batch"] == 0 for case in cases}
            self.assertEqual(shares, {True, False})

    def test_replay_takes_the_axes_from_the_shapes(self):
        self.build()
        tensors = {
            "pool": Tensor.of("F32", [5, 1, 2], range(10)),
            "pages": Tensor.of("I32", [2], [3, 0]),
            "sum": Tensor.of("F32", [2, 1, 2], [10, 20, 30, 40]),
            "new_sum": Tensor.of("F32", [2, 1, 2], [16, 27, 30, 41]),
        }
        (row,) = self.rows("replay", self.save(tensors, op="lookup"), *ON)
        self.assertEqual(row["key"], "op=lookup batch=2 head_dim=2 heads=1 pool_pages=5")
        disagrees = self.save(tensors, op="lookup", heads="2")
        self.assertIn("heads is 2, and the tensors imply 1", self.refusal("replay", disagrees))
        del tensors["pool"]
        self.assertIn("needs a pool", self.refusal("replay", self.save(tensors, op="lookup")))

    def test_a_vast_pool_passes_in_every_layout_and_shows_a_short_offset(self):
        self.build()
        layouts = "layout=packed,padded,head_major,fused,spread"
        rows = self.rows("run", *self.CASE, self.VAST, layouts, "tp=1,2", "--strict", *ON)
        self.assertEqual([row["status"] for row in rows], ["pass"] * 10)
        self.assertEqual(rows[0]["bytes"], 3 * 4 + 3 * (3 * 2 * 8 * 4))
        self.build(("outermost * tensor->stride[0]", "(uint32_t)(outermost * tensor->stride[0])"))
        self.rows("run", *self.CASE, *ON)
        self.rows("run", *self.CASE, self.VAST, *ON, exits=1)

    def test_a_pool_that_every_rank_holds_is_sparse_too(self):
        replicated = "hr_tensor_spec one = tensors[i]; one.sharding = 0; hr_declare(load, &one, 1);"
        self.build(("hr_declare(load, &tensors[i], 1);", f"{{{replicated}}}"))
        self.rows("run", *self.CASE, self.VAST, "layout=packed,padded", "--strict", *ON)

    def test_a_reference_that_reads_a_missing_page_gives_no_verdict(self):
        self.build(("(page * heads + head)", "((page - 1) * heads + head)"))
        self.rows("run", *self.CASE, *ON, exits=3)

    def test_mistakes_in_a_pool_are_named(self):
        self.build()
        self.assertIn("live_rows that ascend", self.refusal("run", *self.CASE, "pool_pages=2"))
        self.build(('"pool", POOL, HR_F32,', '"pool", POOL, HR_F32, HR_TENSOR_OUT,'))
        self.assertIn("'pool' is a pool, so", self.refusal("run", *self.CASE))

    def build_with_meeting(self, seconds, *edits):
        """Each reference waits for another to be running, and says whether one came."""
        meeting = f"""static _Atomic int inside, met;
            if (++inside > 1) met = 1;
            for (int i = 0; i < {seconds} * 100 && !met; i++) usleep(10000);
            inside--;
            fputs(met ? "together " : "alone ", stderr);
            double sum[MOST_WIDTH];"""
        self.build(
            ("#include <math.h>", "#include <math.h>\n#include <unistd.h>"),
            ("double sum[MOST_WIDTH];", meeting),
            ("load->unit_count =", "load->flops = 1e9; load->unit_count ="),
            *edits,
        )

    def test_the_reference_runs_on_several_threads_only_if_it_may(self):
        self.build_with_meeting(0.1, ("concurrent_reference = true", "concurrent_reference = 0"))
        self.assertEqual(self.headroom("run", *self.CASE, *ON).stderr.count("alone"), 3)
        if len(os.sched_getaffinity(0)) < 2:
            self.skipTest("one core")
        self.build_with_meeting(60)
        self.assertEqual(self.headroom("run", *self.CASE, *ON).stderr.count("together"), 3)
        self.build_with_meeting(60, ("add.f32 %sum", "sub.f32 %sum"))
        self.assertIn("new_sum: ", self.reason(*self.CASE, *ON, exits=1))
        self.build_with_meeting(60, ("head < heads;", "head < heads - (sequence == 2);"))
        self.assertIn("left them out", self.reason(*self.CASE, *ON, exits=3))

    def test_an_update_in_place_on_another_stream_is_wrong(self):
        self.build()
        rows = self.rows("run", *self.CASE, "layout=packed,padded", *PLUGIN, *BRIEFLY)
        self.assertEqual([row["status"] for row in rows], ["pass"] * 2)
        self.configure(races=0)
        own_stream = """hr_stream own = NULL;
            int (*create)(hr_stream *, int) = dlsym(dlopen("libcuda.so.1", 1), "cuStreamCreate");
            int (*destroy)(hr_stream) = dlsym(dlopen("libcuda.so.1", 1), "cuStreamDestroy_v2");
            create(&own, 1);
            hr_status status = HR_OK;"""
        for strays in ("i >= 0", "i == 1"):
            self.build(
                ("#include <math.h>", "#include <math.h>\n#include <dlfcn.h>"),
                ("hr_status status = HR_OK;", own_stream),
                ("launch(device, stream,", f"launch(device, {strays} ? own : stream,"),
                ("return status;", "destroy(own); return status;"),
            )
            self.assertIn("another stream", self.reason(*self.CASE, *PLUGIN, *BRIEFLY, exits=1))

    def test_older_smaller_structs_load_without_their_later_members(self):
        size = "sizeof(hr_op_definition)"
        self.build(
            (size, "offsetof(hr_op_definition, concurrent_reference)"),
            (
                "hr_declare(load, &tensors[i], 1)",
                "load->declare(load, &tensors[i], 1, offsetof(hr_tensor_spec, live_rows))",
            ),
        )
        (row,) = self.rows("run", "op=lookup", "head_dim=8", *ON)
        self.assertEqual(row["case"]["pool_pages"], 1)
        (row,) = self.rows("run", "op=lookup", "head_dim=8", "pool_pages=10", *ON)
        self.assertEqual(row["bytes"], 4 + (10 + 2) * 2 * 8 * 4)
        self.build((size, "offsetof(hr_op_definition, reference)"))
        self.assertIn("an op needs its size", self.refusal("run", *self.CASE))

    def test_a_later_struct_loads_unless_it_uses_a_later_member(self):
        for value, exits in [(0, 0), (1, 2)]:
            self.build(
                ("const hr_op_definition lookup = {", "const struct later lookup = {{"),
                ("sizeof(hr_op_definition)", "sizeof(struct later)"),
                ("read_axes,\n};", f"read_axes}}, {value}}};"),
                ("{&lookup,", "{&lookup.known,"),
                (
                    "} lookup_state;",
                    "} lookup_state; struct later {hr_op_definition known; long more;};",
                ),
            )
            done = self.headroom("run", *self.CASE, *ON, exits=exits)
        self.assertIn("needs a later Headroom", done.stderr)
