"""Finds where several runs of one call wrote different results, beyond their rounding."""

from __future__ import annotations

from collections import defaultdict
from typing import NamedTuple

import torch

from ... import torch_cuda
from ...device import Device
from ...device.memory import PAGE_BYTES
from .rounding import BF16
from .trials import ChangedPage

_FEW = 16  # So few integers may only record the config, and so few reals may be small by chance.
_LARGEST_NOISE = 1e-2  # Smaller differences may be a zero's rounding errors.

Pages = dict[int, ChangedPage]


class Disagreement(NamedTuple):
    """About one buffer. The lists have an entry for each run."""

    omitted: list[int]  # The elements in dispute that it did not write.
    allies: list[int]  # The runs that agree with it.
    place: str = ""  # Empty where no argument tells the buffer's type.
    pair: tuple[int, int] = (0, 0)
    values: tuple[str, str] = ("", "")
    is_unexplained: bool = False  # They are not the same partial sums, divided differently.


def compare(
    device: Device, tensors: list[tuple[str, torch.Tensor]], runs: list[Pages], rounding: float
) -> list[Disagreement]:
    """`rounding` is what the kernel's arithmetic allows, as a share of a buffer's largest value."""
    pages_of: defaultdict[int, set[int]] = defaultdict(set)
    for run in runs:
        for address, page in run.items():
            pages_of[page.buffer].add(address)
    arguments = defaultdict(list)
    for name, tensor in tensors:
        if buffer := device.find(tensor.data_ptr()):
            arguments[buffer.address].append((name, tensor.dtype, tensor.data_ptr()))
    found = []
    with torch_cuda.plain():
        for start, addresses in sorted(pages_of.items()):
            views = arguments[start]
            if len({dtype for _, dtype, _ in views}) == 1:
                found.append(_compare_values(runs, sorted(addresses), views, rounding))
            elif sum(not addresses.isdisjoint(run) for run in runs) > 1:  # Not one run's scratch.
                _, changed = _images(runs, sorted(addresses), torch.uint8)
                omitted = [-int(mask.sum()) for mask in changed]
                found.append(Disagreement(omitted, [len(runs)] * len(runs)))
    return [disagreement for disagreement in found if disagreement]


def _images(
    runs: list[Pages], addresses: list[int], dtype: torch.dtype
) -> tuple[list[torch.Tensor], list[torch.Tensor]]:
    """For each run, the elements of these pages afterwards, and which of them it changed."""
    untouched = {at: page._replace(after=page.before) for run in runs for at, page in run.items()}
    values, changed = [], []
    for run in runs:
        pages = [run.get(address) or untouched[address] for address in addresses]
        before = _elements([page.before for page in pages], dtype.itemsize)
        after = _elements([page.after for page in pages], dtype.itemsize)
        values.append(after.view(dtype).flatten())
        changed.append((after != before).any(1))
    return values, changed


def _elements(pages: list[bytes], size: int) -> torch.Tensor:
    data = bytearray().join(pages)
    return torch.frombuffer(data + bytes(-len(data) % size), dtype=torch.uint8).view(-1, size)


def _differing(a: torch.Tensor, b: torch.Tensor, dtype: torch.dtype, share: float) -> torch.Tensor:
    if not dtype.is_floating_point:
        step = float(dtype in (torch.int8, torch.uint8))  # These may be rounded reals.
        return ~torch.isclose(a, b, rtol=0, atol=step)
    largest = float(torch.minimum(a.abs(), b.abs()).nan_to_num(0, 0).max())
    kind = torch.finfo(dtype)
    allowed = largest * share + kind.smallest_normal * kind.eps
    # The store may round each to another side.
    return ~torch.isclose(a, b, rtol=kind.eps, atol=allowed, equal_nan=True)


def _compare_values(
    runs: list[Pages], addresses: list[int], views: list[tuple[str, torch.dtype, int]], share: float
) -> Disagreement | None:
    dtype = views[0][1]
    is_new = all(run[at].was_unwritten for run in runs for at in addresses if at in run)
    if dtype.is_floating_point and not is_new:  # Sums may have been rounded there again and again.
        share = max(share, min(2 * torch.finfo(dtype).eps, 1 / 4))
    stored, changed = _images(runs, addresses, dtype)
    first = stored[0].double()
    differing = [_differing(first, other.double(), dtype, share) for other in stored]
    other = next((index for index, mask in enumerate(differing) if mask.any()), None)
    if other is None:
        return None
    disputed = torch.stack(differing).any(0)
    omitted = [int((disputed & ~mask).sum()) for mask in changed]
    allies = [
        sum(not _differing(a.double(), b.double(), dtype, share).any() for b in stored)
        for a in stored
    ]

    element = int(differing[other].nonzero()[0])
    page, within = divmod(element * dtype.itemsize, PAGE_BYTES)
    address = addresses[page] + within
    name, _, start = min(views, key=lambda view: (view[2] > address, abs(address - view[2])))
    shown = [
        f"{stored[run][element].item():.6g}" if changed[run][element] else "unchanged"
        for run in (0, other)
    ]
    is_few = int(changed[0].sum()) < _FEW
    is_result = not any(omitted) and (dtype.is_floating_point or not is_few)
    # Atomics may hand out indices in any order, so only reals are expected to stay in place.
    ours, theirs = (stored[run].double().sort().values for run in (0, other))
    are_moved = dtype.is_floating_point and not _differing(ours, theirs, dtype, share).any()
    if is_few or not dtype.is_floating_point:
        share = BF16
    else:  # Each partial sum was rounded when it was stored.
        share = min(max(share, 2 * torch.finfo(dtype).eps), BF16)
    return Disagreement(
        omitted,
        allies,
        f"'{name}' + {(address - start) // dtype.itemsize}",
        (0, other),
        (shown[0], shown[1]),
        is_result and (are_moved or any(_totals_differ(first, v.double(), share) for v in stored)),
    )


def _totals_differ(a: torch.Tensor, b: torch.Tensor, share: float) -> bool:
    unequal = ~torch.isclose(a, b, rtol=0, atol=0, equal_nan=True)
    a, b = a[unequal], b[unequal]
    allowed = share * max(_LARGEST_NOISE / BF16, float(a.nan_to_num(0, 0, 0).norm()))
    return not abs(float((a - b).sum())) <= allowed
