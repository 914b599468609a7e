"""A launch on a card: the library against the stand-in driver, and Python up to the library."""

import json
import os
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
import torch
from ops_formulas import examples, moved

import headroom_gpu as hr
from headroom_gpu import installation
from headroom_gpu.ops.calls import call, launch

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
    assert calls.count("cuLaunchKernel") == 3  # none without the workspace
    between = calls[calls.index("begin") + 1 : calls.index("end")]
    assert between == ["cuCtxSetCurrent", "cuLaunchKernel", "cuLaunchKernelEx"]  # a dependent merge


def test_a_failed_launch_is_named_and_the_next_is_tried(tmp_path):
    result = run_program(tmp_path / "log", STANDIN_FAIL="cuLaunchKernel:900:1")
    failed = result["replies"][1]
    assert failed["error"] == "runtime"
    assert failed["message"].startswith("decode_mma on gpu:1: cuLaunchKernel: ")
    assert result["out"] == [5] * 8


@pytest.mark.parametrize(
    "example", ["full", "heads_inside", "ragged", "paged", "latent", "packed", "tree", "scan"]
)
def test_python_gives_the_tensors_own_memory_and_reads_none_of_it(example, monkeypatch):
    """Simulated tensors pose as a card's, and the requests are kept from the library."""
    function, arguments, keywords = examples()["full" if example == "heads_inside" else example]
    if example == "heads_inside":
        arguments = [x.transpose(1, 2).contiguous().transpose(1, 2) for x in arguments]
    requests = []
    monkeypatch.setattr(launch, "simulation", SimpleNamespace(current=lambda: None))
    monkeypatch.setattr(call, "on_host", lambda tensor: pytest.fail("it waits for the card"))
    monkeypatch.setattr(
        launch.native, "request", lambda *_, **said: requests.append(said) or {"workspace_bytes": 9}
    )
    with hr.simulate("8.0"), torch.cuda.stream(stream := torch.cuda.Stream()):
        arguments = moved(arguments)
        result = getattr(hr, function)(*arguments, **moved(keywords))
        out = result[0] if example == "scan" else result
        assert {x.data_ptr() for x in (*arguments, out)} <= {*requests[1]["addresses"].values()}
        assert (requests[1]["device"], requests[1]["stream"]) == ("gpu:0", stream.cuda_stream)
    assert [each["workspace_bytes"] for each in requests] == [0, 9]
