"""The GPU path, on the stand-in driver. Its clock is made up, and PyTorch's CUDA is imitated."""

import os
import re
from pathlib import Path

import pytest
from plugin_command import ROOT, SAMPLES, TINY, Run, place

STANDIN = Path(os.environ.get("HEADROOM_BAZEL_BIN", ROOT / "bazel-bin"), "tests/standin/lib")
TIMED = SAMPLES / "timed.py"


def on_standin(folder, *arguments, exits):
    (folder / "sitecustomize.py").write_text(
        "import sys\nif sys.argv[0] == '-c': import imitated_cuda"
    )
    (folder / "libcuda.so.1").symlink_to(STANDIN / "libcuda.so.1")
    paths = [str(folder), str(SAMPLES), os.environ.get("PYTHONPATH", "")]
    variables = {"LD_LIBRARY_PATH": str(folder), "PYTHONPATH": os.pathsep.join(paths)}
    variables["CUDA_VISIBLE_DEVICES"] = "0"  # CI hides all cards, and the stand-in obeys
    briefly = ("--device", "gpu:0", "--min-time", "1e-6", "--max-time", "3600")
    run = Run(
        folder, "run", *TINY, "--plugin", TIMED, *briefly, *arguments, exits=exits, **variables
    )
    # Only the imitation's scratch memory is never given back.
    assert set(re.findall(r"stand-in misuse: (\w+)", run.stderr)) <= {"check_for_leaks"}
    return run


@pytest.fixture(scope="module")
def cold(tmp_path_factory):
    chosen = "twice_as_slow,queues,prepares,waits,says_it_waits,tires,crashes,prefill_mma"
    return on_standin(tmp_path_factory.mktemp("cold"), "--kernel", chosen, exits=1)


@pytest.mark.parametrize("kernel", ["queues", "prepares"])
def test_only_the_call_is_timed_and_it_is_compared_with_a_baseline(cold, kernel):
    row = cold[kernel]
    assert (row["status"], row["reason"]) == ("pass", None)
    assert row["time_us"] == pytest.approx(100)
    assert row["timing"]["speedup"] == pytest.approx(2)


@pytest.mark.parametrize("kernel", ["waits", "says_it_waits"])
def test_a_function_that_waits_is_timed_and_says_so(cold, kernel):
    assert cold[kernel]["time_us"] == pytest.approx(100)
    assert "waits for the device" in cold[kernel]["reason"]


def test_the_timed_calls_are_judged(cold):
    assert cold.outcome("tires") == "wrong"
    assert cold["tires"]["reason"].startswith("after timing")


def test_a_crash_of_the_worker_names_its_line_and_spares_the_others(cold):
    assert cold["crashes"]["reason"].endswith(place(TIMED, "# crashes"))
    assert cold["prefill_mma"]["time_us"] > 0


def test_a_graph_holds_a_function_unless_it_waits(tmp_path):
    run = on_standin(tmp_path, "--kernel", "queues,waits", "--timing", "graph", exits=3)
    assert run["queues"]["time_us"] == pytest.approx(100, rel=0.05)
    assert "no graph can hold" in run["waits"]["reason"]
