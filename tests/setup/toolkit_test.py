"""Which CUDA toolkit set-up and the build take, among made-up toolkits and installers."""

import subprocess

from tests.cli import ROOT, CliTest


class ToolkitTest(CliTest):
    def setUp(self):
        super().setUp()
        for name in ("scripts/setup", "scripts/bazelw", "scripts/tools.sh", ".bazelversion"):
            # This machine's own toolkit must not be found.
            text = (ROOT / name).read_text().replace("/usr/local/cuda", f"{self.folder}/system")
            self.program(name, text)
        self.program("bin/nvcc", "#!/bin/sh\n")
        self.program("bin/bazel", "#!/bin/sh\n")
        self.program("bin/bazelisk", '#!/bin/sh\necho "$CUDA_HOME"\n')
        self.program("bin/micromamba", '#!/bin/sh\necho "$@" >asked; mkdir tools; cp -r new "$5"\n')
        self.toolkit("new", "13.0")

    def program(self, name, text):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        path.chmod(0o755)

    def toolkit(self, name, release):
        version = f"Cuda compilation tools, release {release}, V{release}.1"
        self.program(f"{name}/bin/nvcc", f"#!/bin/sh\necho '{version}'; echo compute_120\n")
        for header in ("cublas_v2.h", "nvml.h"):
            self.program(f"{name}/include/{header}", "")

    def script(self, name, exits=0):
        env = {
            "PATH": f"{self.folder}/bin:/usr/bin:/bin",
            "CUDA_HOME": f"{self.folder}/mine",
            "HEADROOM_TOOLS": f"{self.folder}/tools",
            "HEADROOM_SYSTEM_READY": "1",
        }
        command = [self.folder / "scripts" / name]
        done = subprocess.run(
            command, cwd=self.folder, env=env, capture_output=True, text=True, check=False
        )
        self.assertEqual(done.returncode, exits, done.stderr)
        return done

    def test_an_old_toolkit_is_named_and_13_is_installed(self):
        self.toolkit("mine", "12.8")
        message = f"CUDA 12.8 in {self.folder}/mine is too old: Headroom needs 13 or later"
        self.assertIn(message, self.script("bazelw", exits=3).stderr)
        self.assertIn(message, self.script("setup").stderr)
        self.assertIn("cuda-version=13.0", (self.folder / "asked").read_text())
        self.assertEqual(self.script("bazelw").stdout, f"{self.folder}/tools/cuda\n")
        self.assertEqual(self.script("setup").stderr, "")

    def test_the_first_toolkit_that_is_new_enough_is_used(self):
        self.toolkit("system", "13.0")
        for release, used in [("9.2", "system"), ("12.9", "system"), ("13.1", "mine")]:
            self.toolkit("mine", release)
            self.assertEqual(self.script("setup").stderr, "")
            self.assertEqual(self.script("bazelw").stdout, f"{self.folder}/{used}\n")
        self.assertFalse((self.folder / "asked").exists())
