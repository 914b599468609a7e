"""Where the library and the command are: inside an installed package, or in a checkout's build."""

import os
from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent
PREFIX = _PACKAGE / "prefix"  # laid out as `scripts/release --prefix` does


def library() -> Path:
    return _find("lib/libheadroom.so.1", "harness/run/library/libheadroom.so.1")


def command() -> Path:
    return _find("bin/headroom", "harness/headroom")


def _find(installed: str, built: str) -> Path:
    if PREFIX.is_dir():
        path, remedy = PREFIX / installed, "install headroom-gpu again"
    else:
        bazel_bin = os.environ.get("HEADROOM_BAZEL_BIN") or _PACKAGE / "../../../bazel-bin"
        path = Path(os.path.abspath(bazel_bin), built)
        remedy = "run scripts/bazelw build //harness:headroom //harness:libheadroom.so"
    if not path.is_file():
        raise FileNotFoundError(f"{path} is missing: {remedy}")
    return path
