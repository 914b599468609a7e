"""The peers as a plugin. scripts/peers.py runs it, and so can `headroom run --plugin`."""

import os
import sys
from functools import cache, partial
from pathlib import Path
from types import ModuleType
from typing import Any

import torch

import headroom_gpu as hr

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))
from peering.backward import prepare_backward
from peering.catalog import NOT_INSTALLED, ON_CPU, PEERS
from peering.libraries import PREPARE, Call
from peering.problems import Attention, Case, Delta, Mamba, Sparse, refuse_unless_plain

RECURRENT = {"ssd_scan": Mamba, "ssm_step": Mamba, "delta_scan": Delta, "delta_step": Delta}
PROBLEMS = {**RECURRENT, "sparse_mla": Sparse}
OMITTED = dict.fromkeys(RECURRENT, "final_state") | {
    "prefill_backward": "dsinks",
    "ssd_backward": (),
}
# The forward op, and the gradients.
BACKWARD = {
    "prefill_backward": ("prefill", "dq dk dv"),
    "ssd_backward": ("ssd_scan", "dx ddt dA dB dC dD dz ddt_bias dinitial_state"),
}


@cache
def library_of(name: str) -> ModuleType | str:
    try:
        return PEERS[name].load()
    except Exception as error:  # a broken install can raise anything
        return f"{NOT_INSTALLED}{error}"


def supports(name: str, /, **case: Any) -> None:
    if isinstance(library := library_of(name), str):
        raise hr.Unsupported(library)
    refuse_unless_plain(case)


def prepare(name: str, /, **case: Any) -> hr.Prepared:
    library = library_of(name)
    assert not isinstance(library, str)
    op, outputs = BACKWARD.get(case["op"], (case["op"], "out"))
    targets = {key: each for key in outputs.split() if (each := case.pop(key)) is not None}
    if os.environ.get(ON_CPU):
        case |= {key: each.cpu() for key, each in case.items() if isinstance(each, torch.Tensor)}

    def forward(own: Case) -> Call:
        return PREPARE[name](library, PROBLEMS.get(op, Attention)(own | {"op": op}))

    if op != case["op"]:
        return prepare_backward(forward, case, targets)
    target = targets["out"]
    call = forward(case)

    def finish(returned: Any) -> torch.Tensor:
        if call.reset:
            call.reset()
            returned = call.run()
        return call.output(returned).reshape(target.shape).to(target.device)

    return hr.Prepared(call.run, finish)


for peer, about in PEERS.items():
    for op in about.ops:
        hr.kernel(
            op,
            name=peer,
            supports=partial(supports, peer),
            omits=OMITTED.get(op, "lse"),
            # It reads the longest length back to the host, to check it against the table.
            synchronizes=(peer, op) == ("flash_attn_2", "decode"),
        )(partial(prepare, peer))
