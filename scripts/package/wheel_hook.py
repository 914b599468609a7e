"""Hatchling's hook: builds the library and the command, and adds them to the wheel."""

import os
import platform
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class NativeBuild(BuildHookInterface):  # type: ignore[misc, type-arg, unused-ignore]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if (platform.system(), platform.machine()) != ("Linux", "x86_64"):
            sys.exit(f"Headroom needs x86-64 Linux, and this is {platform.platform()}.")
        self.scratch = tempfile.TemporaryDirectory()
        if version == "editable":  # the package then finds them in bazel-bin
            self.run("setup")
            self.run("bazelw", "build", "//harness:headroom", "//harness:libheadroom.so")
            return
        prefix = Path(self.scratch.name)
        self.run("package/wheel_prefix", str(prefix))
        build_data["force_include"][str(prefix)] = "headroom_gpu/prefix"
        build_data["pure_python"] = False
        build_data["tag"] = f"py3-none-manylinux_2_{needed_glibc(prefix)}_x86_64"

    def run(self, script: str, *arguments: str) -> None:
        # pip's PYTHONPATH is for this interpreter, not for the python3 that the scripts call.
        environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
        if subprocess.call([f"{self.root}/scripts/{script}", *arguments], env=environment):
            sys.exit("Headroom could not be built; the lines above say why.")


def needed_glibc(prefix: Path) -> int:
    """The newest minor version that is named, also by the libraries that the command embeds."""
    code = (prefix / "bin/headroom").read_bytes() + (prefix / "lib/libheadroom.so.1").read_bytes()
    code = code.replace(b"GLIBC_ABI_DT_RELR", b"GLIBC_2.36")
    return max(map(int, re.findall(rb"GLIBC_2\.(\d+)", code)))
