"""The command line, and the simulation that it asks for."""

from __future__ import annotations

import argparse
import json
import re
import subprocess
from typing import TYPE_CHECKING, Literal

import pytest

from headroom_gpu import installation

if TYPE_CHECKING:
    from headroom_gpu.device import Card
    from headroom_gpu.simulation import Simulation

EXIT_NO_VERDICT = 3
SIMULATION: pytest.StashKey[Simulation] = pytest.StashKey()


def add_to(parser: pytest.Parser) -> None:
    add = parser.getgroup("headroom", "checking GPU kernels on a simulator").addoption
    add(
        "--headroom",
        metavar="LIST",
        help="run each test on these simulated devices, such as 8.0,9.0 or h100-sxm or all",
    )
    add("--headroom-pedantic", action="store_true", help="hazards are faults")
    add(
        "--headroom-schedules",
        type=int,
        default=1,
        metavar="N",
        help="run each launch under N orders of blocks and warps",
    )
    add(
        "--headroom-suppress",
        action="append",
        default=[],
        metavar="KIND:KERNEL@FILE:LINE",
        help="go on past this race or hazard",
    )
    add("--headroom-suppressions", metavar="FILE", help="read a suppression from each line")
    add(
        "--headroom-autotune",
        type=count_or_all,
        default="all",
        metavar="N",
        help="check a seeded N of an autotuned kernel's configs (default: all)",
    )
    add(
        "--headroom-db", metavar="FILE", help="store the launches, for `headroom gate` and `report`"
    )
    add("--headroom-label", metavar="LABEL", help="a name for the run that is stored")
    add("--headroom-job", help=argparse.SUPPRESS)


def count_or_all(text: str) -> int | Literal["all"]:
    return "all" if text.lower() == "all" else int(text)


def cards(given: argparse.Namespace) -> list[Card]:
    """Those of --headroom, each once."""
    from headroom_gpu.device import find_card

    names = [name.strip().lower() for name in given.headroom.split(",") if name.strip()]
    if not names:
        raise pytest.UsageError("--headroom needs architectures, such as --headroom=8.0,9.0")
    try:
        if "all" in names or "sim:all" in names:
            names = _architectures() + [name for name in names if name not in ("all", "sim:all")]
        return list({card.id: card for card in map(find_card, names)}.values())
    except (ValueError, OSError) as error:
        raise pytest.UsageError(f"--headroom: {error}") from None


def _architectures() -> list[str]:
    command = [str(installation.command()), "devices", "--json=-"]
    listed = subprocess.run(command, capture_output=True, check=True).stdout
    names = [device["device"] for device in json.loads(listed)["devices"]]
    return [name for name in names if re.fullmatch(r"sim:[\d.]+", name)]


def simulate(given: argparse.Namespace, device: str) -> Simulation:
    from headroom_gpu import simulation

    try:
        return simulation.simulate(
            device,
            pedantic=given.headroom_pedantic,
            schedules=given.headroom_schedules,
            suppress=given.headroom_suppress,
            suppressions=given.headroom_suppressions,
            autotune=given.headroom_autotune,
        )
    except (ValueError, OSError) as error:
        raise pytest.UsageError(f"--headroom: {error}") from None


def simulate_until_exit(config: pytest.Config, device: str) -> Simulation:
    simulation = simulate(config.known_args_namespace, device).__enter__()
    config.add_cleanup(lambda: simulation.__exit__(None, None, None))
    # Only the summary can tell which of them no process has used.
    config.add_cleanup(simulation.device.suppressions.clear)
    config.stash[SIMULATION] = simulation
    return simulation


def repeated(given: argparse.Namespace) -> list[str]:
    """The options that a reproducer needs."""
    words = ["--headroom-pedantic"] * given.headroom_pedantic
    words += [f"--headroom-suppress={text}" for text in given.headroom_suppress]
    for name, default in (("schedules", 1), ("suppressions", None), ("autotune", "all")):
        if (value := getattr(given, f"headroom_{name}")) != default:
            words.append(f"--headroom-{name}={value}")
    return list(words)
