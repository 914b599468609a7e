"""Imports made-up files in the forms that pytest-benchmark, llama-bench and cuDNN write."""

import csv
import io
import json

from tests.made_up import HistoryTest


def as_csv(records):
    text = io.StringIO()
    writer = csv.DictWriter(text, records[0].keys())
    writer.writeheader()
    writer.writerows(records)
    return text.getvalue()


def as_lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def as_sql(records):
    text = "CREATE TABLE IF NOT EXISTS test (\n  n_gen INTEGER\n);\n\n"
    for record in records:
        values = ", ".join(f"'{value}'" for value in record.values())
        text += f"INSERT INTO test ({', '.join(record)}) VALUES ({values});\n"
    return text


def without(record, *fields):
    return {field: value for field, value in record.items() if field not in fields}


def pytest_document(*stats, commit="unversioned", timer="perf_counter", cpu=None):
    benchmarks = [
        {"name": "test_a", "fullname": f"t{i}.py::test_a", "options": {"timer": timer}, "stats": s}
        for i, s in enumerate(stats)
    ]
    machine = {"node": "box", "machine": "x86_64"} | ({"cpu": cpu} if cpu else {})
    checkout = {"id": commit, "dirty": True}
    return json.dumps({"machine_info": machine, "commit_info": checkout, "benchmarks": benchmarks})


STATS = {"median": 2.0, "mean": 4.0, "stddev": 1.0, "iterations": 100}
LLAMA = {
    "build_commit": "1234abcd",
    "cpu_info": "Chip",
    "gpu_info": "Card",
    "backends": "CUDA",
    "model_filename": "models/it's.gguf",
    "model_type": "tiny Q4_0",
    "model_n_params": 1500000000,
    "n_batch": 2048,
    "n_threads": 8,
    "n_gpu_layers": 99,
    "no_kv_offload": False,
    "tensor_split": "0.00",
    "n_prompt": 512,
    "n_gen": 0,
    "avg_ns": 4000000,
    "avg_ts": 128000.0,
    "stddev_ts": 1280.0,
}
LLAMA_NAME = "it's.gguf 1.50B CUDA n_prompt=512 n_threads=8"
LLAMA_TABLE = """\
  Device 0: Card, compute capability 8.9, VMM: yes
| model     |     size | params | backend | ngl | fa |            test |           t/s |
| --------- | -------: | -----: | ------- | --: | -: | --------------: | ------------: |
| tiny Q4_0 | 0.80 GiB | 1.50 B | CUDA    |  99 |  1 |          pp 512 | 1024.00 ± 10.24 |
| tiny Q4_0 | 0.80 GiB | 1.50 B | CUDA    |  99 |  1 | pp96+tg32 @ d64 |   64.00 ± 0.00 |
main: error: failed to load model 'big.gguf'

build: 1234abcd (77)
"""
CUDNN = {
    "config_name": "toy",
    "backend": "cudnn",
    "data_type": "fp8",
    "q_seqlen": 64,
    "profile_pass": "fwd",
    "deterministic_bwd": False,
    "time_ms": "2.500",
    "tflops": "100.000",
    "sliding_window_size": "",
    "success": True,
    "error_message": "",
    "gpu_name": "Card",
}
CUDNN_OLD = without(CUDNN, "time_ms", "tflops") | {
    "profile_pass": "both",
    "fwd_time_ms": "2.500",
    "bwd_time_ms": "5.000",
    "fwd_gbps": "30.000",
}


class ToolTest(HistoryTest):
    def load(self, text, name="file"):
        """Gives the rows that `text` holds, and keeps what was said of it in `notes`."""
        self.file_count += 1
        db = ("--db", f"{self.file_count}.db")
        self.notes = self.headroom("import", self.write(name, text), *db).stderr
        return self.exported(*db)

    def times(self, text):
        return {row["name"]: row["time_us"] for row in self.load(text)}

    def assert_refused(self, text, cause):
        self.assertIn(cause, self.headroom("import", self.write("bad", text), exits=2).stderr)


class PytestTest(ToolTest):
    def test_the_median_is_for_one_call_with_or_without_samples(self):
        rows = self.load(pytest_document(STATS, STATS | {"data": [9, 1, 2]}))
        self.assertEqual(
            [(row["name"], row["time_us"], row["samples_us"]) for row in rows],
            [("t0.py::test_a", 2e6, None), ("t1.py::test_a", 2e6, [9e6, 1e6, 2e6])],
        )
        self.assertEqual((rows[0]["timing"]["noise"], self.notes), (0.25, ""))

    def test_each_release_names_its_cpu(self):
        for cpu, name in [
            ({"brand_raw": "New"}, "New"),
            ({"brand": "Old"}, "Old"),
            (None, "x86_64"),
        ]:
            self.assertEqual(self.load(pytest_document(STATS, cpu=cpu))[0]["device_name"], name)

    def test_the_commit_is_the_files_if_it_names_one(self):
        checkout = self.commit("one")
        for commit, expected in [("ab" * 20, ("ab" * 20, True)), ("unknown", (checkout, False))]:
            run = self.load(pytest_document(STATS, commit=commit))[0]["run"]
            self.assertEqual((run["commit"], run["dirty"]), expected)

    def test_timers_are_not_mixed_and_an_unknown_one_is_named(self):
        for timer, mode in [("time", "real"), ("process_time", "cpu"), ("ticks", "custom")]:
            row = self.load(pytest_document(STATS, timer=timer))[0]
            self.assertEqual(row["timing"]["mode"], mode)
        self.assertIn("unknown timer 'ticks'", self.notes)

    def test_a_coarse_timers_zeros_are_named(self):
        rows = self.load(pytest_document(STATS | {"data": [0, 2, 2]}, STATS | {"median": 0}))
        self.assertEqual([row["time_us"] for row in rows], [2e6, None])
        self.assertIn("t0.py::test_a: its samples were not read", self.notes)
        self.assertIn("skipped t1.py::test_a, as unsupported", self.notes)

    def test_the_csv_of_compare(self):
        header, row = "name,param:n,mean,median,outliers\n", '"t.py::test[1,2]",1,4,2,1;0\n'
        self.assertEqual(self.times(header + row), {"t.py::test[1,2]": 2e6})
        self.assert_refused(header + row + row, "bad:3: t.py::test[1,2] is here twice")


class LlamaTest(ToolTest):
    def test_every_form_gives_the_same_case(self):
        for text in (
            as_lines([LLAMA]),
            as_lines([LLAMA] * 2),
            json.dumps([LLAMA], indent=1, sort_keys=True),
            as_csv([LLAMA | {"no_kv_offload": 0}]),
            as_sql([LLAMA | {"no_kv_offload": 0}]),
        ):
            with self.subTest(text):
                row = self.load(text)[0]
                self.assertEqual(
                    (row["key"], row["time_us"], row["device_name"], row["run"]["commit"]),
                    (LLAMA_NAME, 4000, "Card", "1234abcd"),
                )
                self.assertEqual((row["timing"]["noise"], self.notes), (0.01, ""))

    def test_samples_give_the_median(self):
        (row,) = self.load(as_lines([LLAMA | {"samples_ns": [9e6, 1e6, 2e6]}]))
        self.assertEqual((row["time_us"], row["samples_us"]), (2000, [9000, 1000, 2000]))

    def test_a_case_keeps_its_name_across_releases_and_machines(self):
        old = without(LLAMA, "backends") | {"cuda": True, "blas": True, "mul_mat_q": True}
        new = LLAMA | {"n_gpu_layers": -1, "n_depth": 0, "model_filename": "C:\\m\\it's.gguf"}
        for record in (old, new):
            self.assertEqual(self.times(as_lines([record])), {LLAMA_NAME: 4000})

    def test_whatever_sets_records_apart_makes_them_cases(self):
        changes = [{"n_batch": 64}, {"n_depth": 9}, {"backends": "Vulkan"}, {"model_n_params": 7e9}]
        changes += [{}, {"model_filename": "other/it's.gguf"}, {"turbo": 1}, {"turbo": 2}]
        self.assertEqual(len(self.times(as_lines(LLAMA | change for change in changes))), 8)
        self.assertEqual(self.notes.count("unknown field 'turbo'"), 1)

    def test_without_a_card_the_device_is_the_cpu(self):
        (row,) = self.load(as_lines([LLAMA | {"gpu_info": "", "backends": "CPU"}]))
        self.assertEqual((row["device"], row["device_name"]), ("cpu", "Chip"))

    def test_each_build_is_a_run_of_its_whole_commit(self):
        first, second = self.commit("one"), self.commit("two")
        builds = [first, second, first]
        rows = self.load(as_lines(LLAMA | {"build_commit": commit[:8]} for commit in builds))
        self.assertEqual([row["run"]["commit"] for row in rows], builds)

    def test_the_markdown_table_and_the_log_round_it(self):
        rows = self.load(LLAMA_TABLE.replace("\n", "\r\n"))
        self.assertEqual(
            {row["name"]: row["time_us"] for row in rows},
            {
                "tiny Q4_0 1.50B CUDA n_prompt=512 flash_attn=1": 5e5,
                "tiny Q4_0 1.50B CUDA n_prompt=96 n_gen=32 n_depth=64 flash_attn=1": 2e6,
            },
        )
        self.assertEqual((rows[0]["device_name"], rows[0]["run"]["commit"]), ("Card", "1234abcd"))
        self.assertIn("line 6 was not read: main: error: failed to load", self.notes)
        self.load(LLAMA_TABLE.split("\n", 1)[1])
        self.assertIn("names no device", self.notes)

    def test_a_cut_or_spoilt_file_is_refused(self):
        self.assert_refused(json.dumps([LLAMA])[:-1], "ends too early")
        self.assert_refused(as_lines([LLAMA] * 2)[:-9], "bad:2: the line")
        self.assert_refused(as_sql([LLAMA])[:-9], "bad:5: the statement is not whole")
        self.assert_refused(LLAMA_TABLE.split(".00 ± 0")[0], "bad:5: 8 values for 9")
        self.assert_refused(LLAMA_TABLE.replace("pp 512", "xx512"), "bad:4: unknown test")
        self.assert_refused(
            as_lines([LLAMA, LLAMA | {"avg_ns": "4 ms"}]), "bad:2: 'avg_ns' is 4 ms"
        )
        self.assert_refused(json.dumps([LLAMA, 3]), "result 2 is not an object")


class CudnnTest(ToolTest):
    def test_a_row_is_a_case_with_its_throughput(self):
        changes = [{}, {"deterministic_bwd": True}, {"sliding_window_size": "128.000"}]
        rows = self.load(as_csv([CUDNN | change for change in changes]))
        name = "toy cudnn fp8 fwd q_seqlen=64"
        self.assertEqual(
            [row["name"] for row in rows],
            [name, f"{name} deterministic_bwd=1", f"{name} sliding_window_size=128"],
        )
        self.assertEqual((rows[0]["time_us"], rows[0]["timing"]["tflops"]), (2500, 100))
        self.assertEqual((rows[2]["case"]["sliding_window_size"], self.notes), (128, ""))

    def test_an_inference_row_keeps_its_name_across_releases(self):
        old = without(CUDNN, "q_seqlen", "profile_pass", "deterministic_bwd")
        old |= {"phase": "generation", "q_tokens": 1, "kv_len": 64, "sol_pct": 9, "gbps": 30}
        old |= {"backend_detail": "plan 1", "kv_cache_dtype": "fp8"}
        new = old | {"backend_detail": "plan 2", "kv_layout": "dense", "kv_min_fill": 1.0}
        new |= {"attn_mask": "no_mask", "has_sink": False}
        name = "toy generation cudnn fp8 kv_cache_dtype=fp8 q_tokens=1 kv_len=64"
        (row,) = self.load(as_csv([old]))
        self.assertEqual((row["name"], row["time_us"], row["timing"]["gbps"]), (name, 2500, 30))
        times = self.times(as_csv([new, new | {"kv_layout": "paged", "time_ms": 3}]))
        self.assertEqual((times, self.notes), ({name: 2500, f"{name} kv_layout=paged": 3000}, ""))

    def test_an_older_row_is_a_case_for_each_pass_that_ran(self):
        forward = self.times(as_csv([CUDNN]))
        both = forward | {"toy cudnn fp8 bwd q_seqlen=64": 5000}
        self.assertEqual(self.times(as_csv([CUDNN_OLD])), both)
        only_forward = CUDNN_OLD | {"profile_pass": "fwd", "bwd_time_ms": "0.000"}
        self.assertEqual(self.times(as_csv([only_forward])), forward)
        self.assertEqual(self.load(as_csv([CUDNN_OLD]))[0]["timing"]["gbps"], 30)

    def test_the_oldest_files_have_the_card_in_their_names(self):
        text = "q_seqlen,backend,forward_time,backward_time\n64,math,0.5,inf\n"
        rows = self.load(text, "sdpa_bf16_benchmark_results_NVIDIA_B200.csv")
        self.assertEqual(
            [(row["device_name"], row["time_us"], row["status"]) for row in rows],
            [("NVIDIA B200", 500, "pass"), ("NVIDIA B200", None, "fault")],
        )

    def test_a_failed_row_is_named_with_its_cause_and_fails_the_gate(self):
        message = (
            "It failed.\nTraceback:\n" + '  File "a", line 1\n' * 99 + "{}: no room\n\nstdout:"
        )
        failed = CUDNN | {"time_ms": "inf", "success": False, "gpu_name": ""}
        other = CUDNN | {"q_seqlen": 128}
        self.write("base.csv", as_csv([CUDNN, other]))
        for error, status in [("cudnnGraphNotSupportedError", "unsupported"), ("OSError", "fault")]:
            row = self.load(as_csv([failed | {"error_message": message.format(error)}, other]))[0]
            self.assertEqual((row["status"], row["device_name"]), (status, "Card"))
            self.assertIn(f"q_seqlen=64, as {status}: It failed. {error}: no room\n", self.notes)
            done = self.headroom("gate", "--base", "base.csv", "--head", "file", exits=1)
            self.assertIn(self.notes.split(": ", 2)[2], done.stderr)

    def test_a_spreadsheets_copy_reads_the_same(self):
        record = {"Owner": "me"} | {k.replace("_", " ").title(): v for k, v in CUDNN.items()}
        text = "sep=;\n" + as_csv([record]).replace(",", ";") + "Total;;;;;;;2.5\n"
        self.assertEqual(self.times(as_csv([CUDNN])), self.times(text))
        self.assertIn("unknown field 'Owner'", self.notes)

    def test_a_size_that_is_no_number_is_named(self):
        self.load("```csv\n" + as_csv([CUDNN | {"q_seqlen": "32,768"}]) + "```\n")
        self.assertIn("'q_seqlen' is 32,768, not a number", self.notes)

    def test_what_is_not_understood_is_refused(self):
        self.assert_refused(as_csv([CUDNN | {"time_ms": "2,5"}]), "bad:2: 'time_ms' is 2,5")
        self.assert_refused(as_csv([CUDNN | {"Correct": "no"}]), "bad:2: field 'Correct' says")
        self.assert_refused(as_csv([CUDNN]).split("500")[0], "bad:2: 'success' is ''")
        self.assert_refused(as_csv([CUDNN]).replace("time_ms", "time_s"), "unknown layout")
