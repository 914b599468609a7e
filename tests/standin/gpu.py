"""Runs the headroom binary against the stand-ins."""

from tests.cli import ROOT, CliTest

LIBRARIES = ROOT / "tests/standin/lib"
PLUGIN = ("--plugin", ROOT / "tests/plugins/on_gpu.so")
TINY = ("op=prefill", "q_heads=1", "q_len=16")
# The synthetic clock has no noise, so sampling stops at the tenth sample, long before --max-time.
BRIEFLY = ("--min-time", "1e-6", "--max-time", "3600")

# About three quarters of the stand-in's made-up speeds.
PROFILE = """
[Stand-in 8.0 | Stand-in 7.5]
device_copy = 7.5  # made up
gemm_f16, gemm_bf16, gemm_f32, sustained_gemm = 0.075  # made up
"""


class GpuTest(CliTest):
    """The machine has one stand-in card of compute capability 8.0, until a test says otherwise."""

    def setUp(self):
        super().setUp()
        del self.env["CUDA_VISIBLE_DEVICES"]
        self.env["LD_LIBRARY_PATH"] = str(LIBRARIES)

    def headroom(self, *arguments, exits=0):
        done = super().headroom(*arguments, exits=exits)
        self.assertNotIn("stand-in misuse", done.stderr)
        return done

    def configure(self, **settings):
        self.env |= {f"STANDIN_{name.upper()}": str(value) for name, value in settings.items()}

    def prepare_to_qualify(self):
        """Returns the options for a qualification that takes a second or two."""
        self.configure(free_bytes=100_000, total_bytes=110_000, samples_folder=self.folder)
        self.write("profile.ini", PROFILE)
        self.write("ops.yaml", "sweeps: [{op: prefill, q_heads: 1, q_len: 16}]")
        return ["--duration", "0.5", "--profile", "profile.ini", "--suite", "ops.yaml"]

    def hide(self, library):
        """Puts a file that cannot be loaded ahead of the stand-in, and of any real library."""
        self.write(library, "")
        self.env["LD_LIBRARY_PATH"] = f"{self.folder}:{LIBRARIES}"

    def logged(self, *arguments):
        """The calls and notes that one command leaves in the stand-in's log."""
        log = self.write("calls.txt", "")
        self.configure(log=log)
        self.headroom(*arguments)
        del self.env["STANDIN_LOG"]
        return log.read_text().splitlines()

    def by_kernel(self, *arguments, exits=0):
        return {row["kernel"]: row for row in self.rows("run", *arguments, exits=exits)}
