#!/usr/bin/env python3
"""Runs Headroom's cases through PyTorch's attention backends and other installed libraries.

Outputs are checked, timed as Headroom times its own kernels, and stored in the same database.
Each call is one run, whose results are stored as they come; calls may share a database and a
label. Only the peers that are chosen, and that do one of the cases' ops, are imported.

  scripts/peers.py suites/bench.yaml op=prefill --kernel torch_cudnn,torch_flash
  scripts/peers.py suites/bench.yaml op=prefill --without torch_cudnn,torch_flash

It exits 1 if a peer is wrong or faults, and 2 on bad input. It exits 3 if it was stopped, if
nothing passed, if a peer that --kernel names could not run, or, without --kernel, if no installed
peer does one of the ops.
"""

import argparse
import json
import math
import re
import signal
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

try:
    import torch
except ImportError as error:
    print(f"peers: {sys.executable} needs PyTorch: {error}", file=sys.stderr)
    sys.exit(3)

from peering.libraries import PEERS, Call
from peering.problems import PROBLEMS, Problem, Refusal
from peering.recorder import Recorder
from peering.timer import Timer

Row = dict[str, Any]

ROOT = Path(__file__).resolve().parent.parent
CASE_KEYS = ["name", "key", "case", "flops", "bytes"]
DEVICE_KEYS = ["device", "device_name", "device_uuid", "driver", "cc"]
PASS, FINDING, BAD_INPUT, NO_VERDICT = range(4)


class Stop(Exception):
    """Ends the run with an exit code and a message."""


def peer_names(text: str) -> list[str]:
    names = [name.strip().lower() for name in text.split(",")]
    for name in names:
        if name not in PEERS:
            raise argparse.ArgumentTypeError(f"no peer '{name}'; choose from {', '.join(PEERS)}")
    return names


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("cases", nargs="+", metavar="SUITE|axis=value", help="as `headroom run` takes them")
    add("--device", default="gpu:0", help="gpu:N, or cpu, which checks and never times")
    names: dict[str, Any] = {"action": "extend", "type": peer_names, "metavar": "NAME,..."}
    add("--kernel", **names, help=f"only these peers, of {', '.join(PEERS)}")
    add("--without", **names, default=[], help="leave these peers out")
    add("--label", default="peers", help="the run's name; default: peers")
    add("--db", metavar="FILE", help="default: $HEADROOM_DB, else results/headroom.db")
    add("--tolerance", type=float, default=2, metavar="FACTOR", help="default: 2")
    for limit in ("--min-time", "--max-time"):
        add(limit, type=float, default=0, metavar="SECONDS", help="as for `headroom run`")
    add(
        "--headroom",
        type=Path,
        default=ROOT / "scripts/headroom",
        metavar="PROGRAM",
        help="what plans the cases and stores the results",
    )
    add("--timing-library", type=Path, metavar="FILE", help="default: build it")
    options = parser.parse_intermixed_args()
    if not re.fullmatch(r"cpu|gpu:\d+", options.device):
        parser.error(f"--device: '{options.device}' is not gpu:N or cpu")
    if not (options.tolerance > 0 and options.min_time >= 0 and options.max_time >= 0):
        parser.error("--tolerance, --min-time and --max-time must be positive")
    return options


def plan(options: argparse.Namespace) -> list[Row]:
    """One row for each case, with the device that the peers will use."""
    on_cpu = options.device == "cpu"
    command = [options.headroom, "plan", "--device", "sim:9.0" if on_cpu else options.device]
    done = subprocess.run([*command, "--json", "-", *options.cases], capture_output=True, text=True)
    if not done.stdout:
        raise Stop(done.returncode or NO_VERDICT, done.stderr.strip())
    keys = CASE_KEYS if on_cpu else CASE_KEYS + DEVICE_KEYS
    rows = {row["key"]: row for row in json.loads(done.stdout)["results"]}
    cpu = {"device": "cpu", "device_name": "CPU"}
    return [cpu | {key: row[key] for key in keys} for row in rows.values()]


def open_gpu(options: argparse.Namespace) -> Timer:
    if not torch.cuda.is_available():
        raise Stop(NO_VERDICT, "this PyTorch cannot use a GPU; --device cpu checks without one")
    library = options.timing_library
    if not library:
        build = [f"{ROOT}/scripts/bazelw", "build", "//harness/timing:libheadroom_timing.so"]
        if subprocess.run(build).returncode:
            raise Stop(NO_VERDICT, "the timing library did not build")
        library = ROOT / "bazel-bin/harness/timing/libheadroom_timing.so"
    ordinal = int(options.device.partition(":")[2])
    torch.cuda.set_device(ordinal)
    timer = Timer(library, ordinal, options.min_time, options.max_time)
    torch.cuda.set_stream(torch.cuda.ExternalStream(timer.stream))
    return timer


def import_peers(options: argparse.Namespace, ops: set[str]) -> dict[str, ModuleType]:
    modules = {}
    for name in options.kernel or PEERS:
        if name in options.without or ops.isdisjoint(PEERS[name].ops):
            continue
        try:
            modules[name] = PEERS[name].load()
        except Exception as error:  # a broken install can raise anything
            print(f"Leaving out {name}: {error}", flush=True)
    return modules


def describe_gap(options: argparse.Namespace, ops: set[str], modules: dict[str, ModuleType]) -> str:
    """What was asked for and cannot run, if anything."""
    if options.kernel:
        missing = sorted(set(options.kernel) - set(options.without) - set(modules))
        cause = "not installed, or it does none of these ops"
        return f"{', '.join(missing)} did not run: {cause}" if missing else ""
    missing = sorted(ops - {op for name in modules for op in PEERS[name].ops})
    return f"no installed peer does {', '.join(missing)}" if missing else ""


def judge(problem: Problem, call: Call, factor: float, when: str = "") -> Row:
    call.reset()
    ratio = problem.error(call.output(call.run())) / factor
    row: Row = {"status": "pass", "error_over_tolerance": ratio if math.isfinite(ratio) else None}
    if ratio <= 1:
        return row
    return row | {"status": "wrong", "reason": f"{when}{ratio:.3g} times the tolerance"}


def trial(planned: Row, problem: Problem, call: Call, timer: Timer | None, factor: float) -> Row:
    checked = judge(problem, call, factor)
    if not timer or checked["status"] != "pass":
        return checked
    timed = timer.measure(call.run, planned["flops"], planned["bytes"], call.synchronizes)
    checked = judge(problem, call, factor, "after timing, ")
    return checked | timed if checked["status"] == "pass" else checked


def run_case(
    planned: Row, modules: dict[str, ModuleType], timer: Timer | None, factor: float
) -> Iterator[Row]:
    case, problem = planned["case"], None
    for name, module in modules.items():
        if case["op"] not in PEERS[name].ops:
            continue
        try:
            problem = problem or PROBLEMS[case["op"]](case, "cuda" if timer else "cpu")
            outcome = trial(planned, problem, PEERS[name].prepare(module, problem), timer, factor)
        except (Refusal, torch.cuda.OutOfMemoryError) as refusal:
            outcome = {"status": "unsupported", "reason": str(refusal)[:900]}
        except Exception as error:
            outcome = {"status": "fault", "fault": "crash", "reason": repr(error)[:900]}
        yield planned | {"kernel": name} | outcome
        if timer:
            torch.cuda.synchronize()  # raises if the peer has broken the context


def print_row(row: Row) -> None:
    figure = f"{row['time_us']:.1f} us" if "time_us" in row else "not timed"
    detail = row.get("reason", "").partition("\n")[0][:120]
    print(f"{row['status']:<11} {row['name']}  {row['kernel']}  {figure}  {detail}", flush=True)


def run_all(options: argparse.Namespace, statuses: set[str]) -> None:
    cases = plan(options)
    ops = {planned["case"]["op"] for planned in cases}
    modules = import_peers(options, ops)
    timer = open_gpu(options) if modules and options.device != "cpu" else None
    trials = [
        (planned["key"], name)
        for planned in cases
        for name in modules
        if planned["case"]["op"] in PEERS[name].ops
    ]
    recorder = Recorder(options.headroom, options.db, options.label, trials)
    stops: list[int] = []
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda number, frame: stops.append(number))
    for planned in cases:
        for row in run_case(planned, modules, timer, options.tolerance):
            statuses.add(row["status"])
            recorder.add(row)
            print_row(row)
            if stops:
                raise Stop(NO_VERDICT, f"stopped by {signal.Signals(stops[0]).name}")
    if gap := describe_gap(options, ops, modules):
        raise Stop(NO_VERDICT, gap)


def main() -> int:
    options = parse_arguments()
    statuses: set[str] = set()
    code = PASS
    try:
        with torch.no_grad():
            run_all(options, statuses)
    except (Stop, OSError, RuntimeError) as error:
        code, message = error.args if isinstance(error, Stop) else (NO_VERDICT, error)
        print(f"peers: {message}", file=sys.stderr)
    if statuses & {"wrong", "fault", "timeout"}:
        return FINDING
    return code or (PASS if "pass" in statuses and "unchecked" not in statuses else NO_VERDICT)


if __name__ == "__main__":
    sys.exit(main())
