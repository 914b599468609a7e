"""A test's launches as parts of result rows: one for each kernel, as under `headroom exec`."""

import hashlib
from collections.abc import Iterable
from typing import Any

from headroom_gpu.device import Launch

Row = dict[str, Any]


def of_launches(launches: Iterable[Launch]) -> list[Row]:
    """Only those that passed have counters, and autotuning falls to whichever test is first."""
    return merged(
        {
            "kernel": launch.name,
            "kernel_hash": launch.kernel_hash,
            "ptx_target": launch.ptx_target,
            "counters": launch.counters,
            "resources": launch.resources,
            "hazards": launch.hazards,
            "suppressed": launch.suppressed,
        }
        for launch in launches
        if not launch.trial and not launch.error
    )


def merged(rows: Iterable[Row]) -> list[Row]:
    by_kernel: dict[str, Row] = {}
    for row in rows:
        earlier = by_kernel.get(row["kernel"])
        by_kernel[row["kernel"]] = _sum(earlier, row) if earlier else row
    return list(by_kernel.values())


def _sum(a: Row, b: Row) -> Row:
    total = dict(a)
    total["counters"] = {name: value + b["counters"][name] for name, value in a["counters"].items()}
    both = a["resources"], b["resources"]
    total["resources"] = dict(max(both, key=lambda each: each["shared_bytes"]))
    for name in ("registers", "spill_bytes"):
        known = [each[name] for each in both if each[name] is not None]
        total["resources"][name] = max(known, default=None)
    for name in ("hazards", "suppressed"):
        total[name] = list(dict.fromkeys(a[name] + b[name]))
    if a["kernel_hash"] != b["kernel_hash"]:
        hashes = f"{a['kernel_hash']}{b['kernel_hash']}"
        total["kernel_hash"] = hashlib.sha256(hashes.encode()).hexdigest()[:16]
    return total
