"""libheadroom as a guest in another program's process, which here is Python's."""

import ctypes
import json
import os
import re
import shutil
import subprocess
import threading
from pathlib import Path

from tests import tensor_file
from tests.cli import HEADROOM, ROOT, CliTest
from tests.tensor_file import Tensor

PATH = ROOT / "harness/run/library/libheadroom.so.1"
library = ctypes.CDLL(PATH)
libm = ctypes.CDLL("libm.so.6")
TakeRow = ctypes.CFUNCTYPE(None, ctypes.c_char_p, ctypes.c_void_p)
Words = ctypes.POINTER(ctypes.c_char_p)
SMALL = ["op=prefill", "q_len=20", "q_heads=1"]
MXCSR = 7  # its place in fenv_t
FLUSH_AND_ROUND_UP = 0xC040


class Options(ctypes.Structure):
    """Only the start of hr_options, as from an older header."""

    _fields_ = (
        ("size", ctypes.c_size_t),
        ("program", ctypes.c_char_p),
        ("cases", Words),
        ("model", ctypes.c_char_p),
        ("random", ctypes.c_int),
        ("devices", ctypes.c_char_p),
        ("plugins", Words),
        ("kernels", Words),
    )


class LaterOptions(Options):
    _fields_ = (("members", ctypes.c_char * 4096), ("last", ctypes.c_int))


class Output(ctypes.Structure):
    _fields_ = (
        ("size", ctypes.c_size_t),
        ("take_row", TakeRow),
        ("data", ctypes.c_void_p),
        ("text", ctypes.c_void_p),
        ("db", ctypes.c_char_p),
    )


def words(items):
    return (ctypes.c_char_p * (len(items) + 1))(*map(os.fsencode, items))


def floating_point_mode():
    state = (ctypes.c_uint32 * 8)()
    libm.fegetenv(state)
    return state


def signal_masks():
    """Of the standard signals; libc takes later ones for its threads."""
    status = Path("/proc/thread-self/status").read_text()
    return [int(mask, 16) % 2**31 for mask in re.findall(r"Sig(?:Cgt|Ign|Blk):(.*)", status)]


def c_environment():
    entries = Words.in_dll(ctypes.CDLL(None), "environ")
    count = next(i for i in range(1 << 20) if entries[i] is None)
    return entries[:count]


class LibraryTest(CliTest):
    def open(self, cases, plugins=(), kernels=(), exits=0, kind=Options, **members):
        members = {"program": bytes(HEADROOM), "devices": b"sim:8.6", **members}
        options = kind(
            cases=words(cases), plugins=words(plugins), kernels=words(kernels), **members
        )
        options.size = members.get("size", ctypes.sizeof(kind))
        handle, self.error = ctypes.c_void_p(), ctypes.create_string_buffer(1024)
        code = library.hr_open(ctypes.byref(options), ctypes.byref(handle), self.error)
        self.assertEqual((code, bool(handle)), (exits, exits == 0), self.error.value)
        self.addCleanup(library.hr_close, handle)
        return handle

    def call(self, function, *arguments, exits=0, during=lambda: None, db=None):
        rows = []

        def take_row(text, _):
            rows.append(json.loads(text))
            during()

        output = Output(ctypes.sizeof(Output), TakeRow(take_row), db=db)
        code = function(*arguments, ctypes.byref(output), self.error)
        self.assertEqual(code, exits, self.error.value)
        return rows

    def case_file(self):
        def tensor(step):
            return Tensor.of("F16", [9, 1, 64], [(i * step % 13 - 6) / 4 for i in range(9 * 64)])

        lengths = Tensor.of("I32", [2], [0, 9])
        tensors = {"q": tensor(3), "k": tensor(5), "v": tensor(7)}
        tensors |= {"cu_seqlens_q": lengths, "cu_seqlens_k": lengths}
        return self.write("case.safetensors", tensor_file.encode(tensors, {"op": "prefill"}))

    def test_it_has_the_version_of_the_command(self):
        library.hr_version.restype = ctypes.c_char_p
        printed = self.headroom("--version").stdout
        self.assertEqual(f"headroom {library.hr_version().decode()}\n", printed)

    def test_it_exports_only_versioned_entry_points_and_holds_one_simulator(self):
        listing = subprocess.check_output(["nm", "-D", "--defined-only", PATH], text=True)
        names = re.findall(r" [^A] (\S+)", listing)
        self.assertIn("hr_open@@HEADROOM_1", names)
        for name in names:
            is_private = name.startswith(("sim_", "hr_py_"))
            version = "HEADROOM_PRIVATE" if is_private else "HEADROOM_1"
            self.assertRegex(name, rf"^(hr_\w+|sim_[\w.]+)@@{version}$")
        self.assertEqual(PATH.read_bytes().count(b"for lanes that name another mask"), 1)

    def test_a_plugins_op_belongs_to_the_handle_that_loaded_it(self):
        with_plugin = self.open(["op=rmsnorm"], [ROOT / "tests/library/rmsnorm.so"])
        self.open(["op=rmsnorm"], exits=2)
        self.assertIn(b"rmsnorm", self.error.value)
        (row,) = self.call(library.hr_run_cases, with_plugin)
        self.assertEqual((row["case"]["op"], row["status"]), ("rmsnorm", "pass"))

    def test_a_stored_run_is_there_for_the_command(self):
        rows = self.call(library.hr_run_cases, self.open(SMALL), db=bytes(self.db))
        self.assertEqual([row["status"] for row in rows], ["pass"])
        self.assertIn("hr_run_cases", self.headroom("export").stdout)

    def test_a_plan_is_that_of_the_command(self):
        rows = self.call(library.hr_plan_cases, self.open(SMALL))
        self.env["HEADROOM_COMMAND"] = str(HEADROOM.resolve())
        self.assertEqual(rows, self.rows("plan", *SMALL, "--device", "sim:8.6"))

    def test_signals_and_the_environment_stay_the_callers(self):
        before = (signal_masks(), c_environment())
        seen = []
        self.call(
            library.hr_run_cases,
            self.open(SMALL),
            during=lambda: seen.append((signal_masks(), c_environment())),
        )
        self.assertEqual(seen, [before])
        self.assertFalse([entry for entry in before[1] if b"OPENBLAS" in entry])

    def test_the_callers_floating_point_mode_is_kept_and_changes_no_result(self):
        files = words([self.case_file()])
        handle = self.open([])
        expected = self.call(library.hr_replay_files, handle, files)
        usual, odd = floating_point_mode(), floating_point_mode()
        odd[MXCSR] |= FLUSH_AND_ROUND_UP
        texts, modes = [], []

        def take_row(text, _):
            texts.append(text)
            modes.append(floating_point_mode()[MXCSR])

        output = Output(ctypes.sizeof(Output), TakeRow(take_row))
        libm.fesetenv(odd)
        code = library.hr_replay_files(handle, files, ctypes.byref(output), None)
        modes.append(floating_point_mode()[MXCSR])
        libm.fesetenv(usual)
        self.assertEqual((code, list(map(json.loads, texts))), (0, expected))
        self.assertEqual([mode & FLUSH_AND_ROUND_UP for mode in modes], [FLUSH_AND_ROUND_UP] * 2)

    def test_a_kernel_that_crashes_costs_one_row(self):
        handle = self.open(SMALL, [ROOT / "tests/plugins/faulty.so"], ["crashes,prefill_mma"])
        rows = self.call(library.hr_run_cases, handle, exits=1)
        self.assertEqual([row["fault"] for row in rows], ["crash", None])

    def test_another_thread_interrupts_a_kernel_that_hangs(self):
        handle = self.open(SMALL, [ROOT / "tests/plugins/faulty.so"], ["hangs"])
        timer = threading.Timer(0.2, library.hr_interrupt, [handle])
        timer.start()
        self.assertEqual(self.call(library.hr_run_cases, handle, exits=3), [])
        self.assertEqual(self.error.value, b"interrupted")
        timer.join()

    def test_an_interruption_ends_one_run_only(self):
        handle = self.open(SMALL)
        library.hr_interrupt(handle)
        self.call(library.hr_run_cases, handle, exits=3)
        self.assertEqual(len(self.call(library.hr_run_cases, handle)), 1)

    def test_a_cuda_plugin_runs_on_the_librarys_simulator_which_is_no_gpu(self):
        handle = self.open([], [ROOT / "tests/exec/example.so"], ["plain_attention"])
        ones = Tensor.of("F16", [2, 1, 64], [1] * 128)
        lengths = Tensor.of("I32", [2], [0, 2])
        tensors = {"q": ones, "k": ones, "v": ones}
        tensors |= {"cu_seqlens_q": lengths, "cu_seqlens_k": lengths}
        path = self.write("ones.safetensors", tensor_file.encode(tensors, {"op": "prefill"}))
        (row,) = self.call(library.hr_replay_files, handle, words([path]))
        self.assertEqual((row["kernel"], row["file"]), ("plain_attention", str(path)))
        self.open(SMALL, devices=b"gpu:0", exits=3)
        self.assertIn(b"the simulator's", self.error.value)

    def test_a_plugin_is_the_file_that_was_opened_or_is_refused(self):
        self.addCleanup(os.chdir, ROOT)
        os.chdir(self.folder)
        shutil.copy(ROOT / "tests/library/rmsnorm.so", "mine.so")
        handle = self.open(["op=rmsnorm"], ["mine.so"])
        os.chdir("/")
        self.assertEqual(len(self.call(library.hr_run_cases, handle)), 1)
        (self.folder / "mine.so").unlink()
        self.call(library.hr_run_cases, handle, exits=3)
        shutil.copy(ROOT / "tests/plugins/faulty.so", self.folder / "mine.so")
        self.assertEqual(self.call(library.hr_run_cases, handle, exits=3), [])
        self.assertIn(b"has changed since the run was set up", self.error.value)
        self.open(SMALL, [self.folder / "mine.so"], exits=3)
        self.assertIn(b"has changed since this process loaded it", self.error.value)

    def test_a_plugin_may_print_though_the_standard_streams_are_closed(self):
        handle = self.open(SMALL, [ROOT / "tests/plugins/faulty.so"], ["prints"])
        saved = [os.dup(stream) for stream in range(3)]
        os.closerange(0, 3)
        code = library.hr_run_cases(handle, None, None)
        for stream, copy in enumerate(saved):
            os.dup2(copy, stream)
            os.close(copy)
        self.assertEqual(code, 0)

    def test_no_handle_is_no_crash(self):
        library.hr_interrupt(None)
        self.assertEqual(library.hr_open(None, None, None), 2)
        self.assertEqual(library.hr_run_cases(None, None, None), 2)

    def test_workers_need_the_command(self):
        for program, exits, cause in [
            (None, 2, b"hr_options.program"),
            (b"/bin/true", 2, b"is not the headroom command"),
            (bytes(self.folder / "absent"), 3, b"No such file"),
        ]:
            self.call(library.hr_run_cases, self.open(SMALL, program=program), exits=exits)
            self.assertIn(cause, self.error.value)

    def test_nothing_to_check_is_no_pass(self):
        handle = self.open([])
        self.call(library.hr_run_cases, handle, exits=2)
        self.call(library.hr_plan_cases, handle, exits=2)
        self.call(library.hr_replay_files, handle, words([]), exits=2)

    def test_a_later_struct_is_taken_unless_it_asks_for_more(self):
        self.open(SMALL, kind=LaterOptions)
        self.open(SMALL, kind=LaterOptions, last=1, exits=2)
        self.assertIn(b"this release does not have", self.error.value)
        self.open(SMALL, size=0, exits=2)
