"""The library's side of a launch on a real card, against the stand-in driver."""

import json
import os
import subprocess
import sys
from pathlib import Path

from headroom_gpu import installation

HERE = Path(__file__).parent
BAZEL_BIN = Path(os.environ.get("HEADROOM_BAZEL_BIN") or HERE / "../../../bazel-bin")


def run_program(log, **settings):
    environment = os.environ | settings | {"STANDIN_CARDS": "7.5,9.0", "STANDIN_LOG": str(log)}
    environment["LD_LIBRARY_PATH"] = str(BAZEL_BIN / "tests/standin/lib")
    environment.pop("CUDA_VISIBLE_DEVICES", None)
    command = [sys.executable, HERE / "ops_card_program.py", installation.library()]
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    return json.loads(done.stdout)


def test_a_call_only_queues_launches_on_the_callers_stream(tmp_path):
    result = run_program(tmp_path / "log")
    assert result["out"] == [5] * 8
    assert result["replies"][:4] == [{"kernel": "decode_mma", "workspace_bytes": 72}] * 4
    assert "the last visible GPU is gpu:1" in result["replies"][4]["message"]
    calls = [line for line in (tmp_path / "log").read_text().splitlines() if line[0] != "#"]
    assert calls.count("cuLaunchKernel") == 6  # none without the workspace
    between = calls[calls.index("begin") + 1 : calls.index("end")]
    assert between == ["cuCtxSetCurrent", "cuLaunchKernel", "cuLaunchKernel"]


def test_a_failed_launch_is_named_and_the_next_is_tried(tmp_path):
    result = run_program(tmp_path / "log", STANDIN_FAIL="cuLaunchKernel:900:1")
    failed = result["replies"][1]
    assert failed["error"] == "runtime"
    assert failed["message"].startswith("decode_mma on gpu:1: cuLaunchKernel: ")
    assert result["out"] == [5] * 8
