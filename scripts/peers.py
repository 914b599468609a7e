#!/usr/bin/env python3
"""Runs Headroom's cases through PyTorch's attention backends and other installed libraries.

They are the Python plugin peering/plugin.py, and so are checked and timed as any kernel is.
Each call is one run, whose results are stored as they come; calls may share a database and a
label. Only the peers that are chosen, and that do one of the cases' ops, are imported.

  scripts/peers.py suites/bench.yaml op=prefill --kernel torch_cudnn,torch_flash
  scripts/peers.py suites/bench.yaml op=prefill --without torch_cudnn,torch_flash

It exits 1 if a peer is wrong or faults, and 2 on bad input. It exits 3 if it was stopped, if
nothing passed, if a peer that --kernel names could not run, or, without --kernel, if no installed
peer does one of the ops.
"""

import argparse
import os
import re
import signal
import subprocess
import sys
from contextlib import closing
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
sys.path.insert(0, str(ROOT / "harness/python"))
from peering.catalog import NOT_INSTALLED, ON_CPU, PEERS  # noqa: E402
from peering.handle import Handle, Row, Stop  # noqa: E402
from peering.recorder import Recorder  # noqa: E402

from headroom_gpu import installation  # noqa: E402

# What still holds of a row where the CPU has done the work, and not the simulated device.
CPU_KEYS = ["name", "key", "case", "flops", "bytes", "kernel", "status", "fault"]
CPU_KEYS += ["error_over_tolerance", "judged_share"]
BUILDING_COMMAND = ROOT / "scripts/headroom"  # builds the command and the library first
PASS, FINDING, BAD_INPUT, NO_VERDICT = range(4)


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
        default=BUILDING_COMMAND,
        metavar="PROGRAM",
        help="what stores the results",
    )
    add("--timing-library", type=Path, metavar="FILE", help="has no effect")
    options = parser.parse_intermixed_args()
    if not re.fullmatch(r"cpu|gpu:\d+", options.device):
        parser.error(f"--device: '{options.device}' is not gpu:N or cpu")
    if not (options.tolerance > 0 and options.min_time >= 0 and options.max_time >= 0):
        parser.error("--tolerance, --min-time and --max-time must be positive")
    return options


def start(program: Path) -> None:
    if subprocess.run([program, "--version"], stdout=subprocess.DEVNULL).returncode:
        raise Stop(NO_VERDICT, f"{program} does not run")


def open_handle(options: argparse.Namespace) -> Handle:
    start(options.headroom)
    try:
        installation.library()
    except FileNotFoundError:  # --headroom names a command that was built or installed apart
        start(BUILDING_COMMAND)
    names = [name for name in options.kernel or PEERS if name not in options.without]
    if not names:
        raise Stop(NO_VERDICT, "--without leaves no peer")
    on_cpu = options.device == "cpu"
    paths = [str(ROOT / "harness/python"), os.environ.get("PYTHONPATH")]
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, paths))
    os.environ |= {"HEADROOM_PYTHON": sys.executable, ON_CPU: "1" if on_cpu else ""}
    return Handle(
        cases=options.cases,
        devices="sim:9.0" if on_cpu else options.device,
        plugins=[str(ROOT / "scripts/peering/plugin.py")],
        kernels=names,
        tolerance=options.tolerance,
        jobs=1,
        min_time=options.min_time,
        max_time=options.max_time,
    )


def find_installed(planned: list[Row]) -> set[str]:
    """Of the peers that do one of the ops."""
    reasons = {row["kernel"]: row["reason"] or "" for row in planned if row["kernel"]}
    for name, reason in reasons.items():
        if reason.startswith(NOT_INSTALLED):
            print(f"Leaving out {name}: {reason.removeprefix(NOT_INSTALLED)}", flush=True)
    return {name for name, reason in reasons.items() if not reason.startswith(NOT_INSTALLED)}


def describe_gap(options: argparse.Namespace, ops: set[str], installed: set[str]) -> str:
    """What was asked for and cannot run, if anything."""
    if options.kernel:
        missing = sorted(set(options.kernel) - set(options.without) - installed)
        cause = "not installed, or it does none of these ops"
        return f"{', '.join(missing)} did not run: {cause}" if missing else ""
    missing = sorted(ops - {op for name in installed for op in PEERS[name].ops})
    return f"no installed peer does {', '.join(missing)}" if missing else ""


def on_the_cpu(row: Row) -> Row:
    reason = None if row["status"] == "pass" else row["reason"]
    kept = {key: row[key] for key in CPU_KEYS}
    return kept | {"device": "cpu", "device_name": "CPU", "reason": reason}


def print_row(row: Row) -> None:
    figure = f"{row['time_us']:.1f} us" if row.get("time_us") else "not timed"
    detail = (row["reason"] or "").partition("\n")[0][:120]
    print(f"{row['status']:<11} {row['name']}  {row['kernel']}  {figure}  {detail}", flush=True)


def run_all(handle: Handle, options: argparse.Namespace, statuses: set[str]) -> None:
    planned = handle.plan()
    installed = find_installed(planned)
    trials = [(row["key"], row["kernel"]) for row in planned if row["kernel"] in installed]
    recorder = Recorder(options.headroom, options.db, options.label, trials)
    stops: list[int] = []

    def stop(number: int, frame: object) -> None:
        stops.append(number)
        handle.interrupt()

    def take(row: Row) -> None:
        if row["kernel"] in installed:
            row = on_the_cpu(row) if options.device == "cpu" else row
            statuses.add(row["status"])
            recorder.add(row)
            print_row(row)

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, stop)
    try:
        if trials:
            handle.run(take)
    finally:
        if stops:
            raise Stop(NO_VERDICT, f"stopped by {signal.Signals(stops[0]).name}")
    recorder.finish()
    if gap := describe_gap(options, {row["case"]["op"] for row in planned}, installed):
        raise Stop(NO_VERDICT, gap)


def main() -> int:
    options = parse_arguments()
    statuses: set[str] = set()
    code = PASS
    try:
        with closing(open_handle(options)) as handle:
            run_all(handle, options, statuses)
    except (Stop, OSError) as error:
        code, message = error.args if isinstance(error, Stop) else (NO_VERDICT, error)
        print(f"peers: {message}", file=sys.stderr)
    if statuses & {"wrong", "fault", "timeout"}:
        return FINDING
    return code or (PASS if "pass" in statuses and "unchecked" not in statuses else NO_VERDICT)


if __name__ == "__main__":
    sys.exit(main())
