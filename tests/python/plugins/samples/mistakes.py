"""Functions that each go wrong in one way. Tests find a line by the name in its comment."""

import ctypes
import os
import sys
import time
from contextlib import suppress

import torch
from formulas import prefill
from triton.runtime.errors import OutOfResources

import headroom_gpu as hr
from headroom_gpu.simulation import current

mistake = hr.kernel(op="prefill")
print("printed on import")


@mistake
def raises():
    raise ValueError("no good")  # raises


@mistake
def exits():
    sys.exit(0)  # exits


@mistake
def prints(**case):
    print("printed by Python")
    os.write(1, b"printed by C\n")
    return prefill(**case)


@mistake
def refuses(head_dim):
    raise hr.Unsupported(f"it takes 32 channels, not {head_dim}")


@hr.kernel(op="prefill", supports=lambda q: q.is_meta and f"not {q.shape[2]} channels")
def refuses_beforehand():
    raise AssertionError


@hr.kernel(op="prefill", supports=lambda: 1 / 0)  # breaks_in_supports
def breaks_in_supports(**case):
    return prefill(**case)


@mistake
def misspells(cu_seqlen_q):
    pass


@mistake
def changes_input(**case):
    outputs = prefill(**case)
    case["k"][1, 0, 0] += 1
    return outputs


@mistake
def forgets_lse(**case):
    return prefill(**case)[0]


@hr.kernel(op="prefill", omits="lse")
def omits_lse(**case):
    return prefill(**case)[0]


@hr.kernel(op="prefill", omits="lse")
def omits_lse_in_its_place(**case):
    return prefill(**case)[0], None


@hr.kernel(op="prefill", omits="lse")
def omits_lse_and_errs(**case):
    return prefill(**case)[0] * 1.02


@mistake
def errs_in_lse(**case):
    out, lse = prefill(**case)
    return out, lse + 0.01


@hr.kernel(op="prefill", omits=["out", "lse"])
def omits_all():
    pass


@mistake
def transposes(**case):
    out, lse = prefill(**case)
    return out, lse.T


@mistake
def widens(**case):
    out, lse = prefill(**case)
    return out.float(), lse


@mistake
def stays_on_host(**case):
    return [each.cpu() for each in prefill(**case)]


@mistake
def returns_too_much(**case):
    return *prefill(**case), 1


@mistake
def skips_a_row(**case):
    right, lse = prefill(**case)
    out = torch.empty_like(right)
    out[1:] = right[1:]
    return out, lse


remembered = []


@mistake
def replays(**case):
    remembered.append(prefill(**case))
    return remembered[0]


@mistake
def writes_between_rows(out, **case):
    out.as_strided((1,), (1,), out.stride(0) - 1).zero_()
    return prefill(**case)


@mistake
def does_not_fit():
    raise OutOfResources(200_000, 166_912, "shared memory")


TRAP = """.version 8.0
.target sm_80
.address_size 64
.visible .entry stop() { trap; }"""


@mistake
def hides_a_fault(**case):
    with suppress(hr.Fault):
        current().device.launch(hr.Kernel(TRAP, "stop"), 1, 1, [])
    return prefill(**case)


@mistake
def has_a_hazard(**case):
    current().device.hazard("it bends a rule", kind="race")
    return prefill(**case)


@mistake
def needs_the_first_schedule(**case):
    out, lse = prefill(**case)
    return out, lse + (current().options.schedule - 1)


@hr.kernel(op="prefill", role="variant")
def crashes():
    ctypes.string_at(0)  # crashes


@hr.kernel(op="prefill", role="variant")
def hangs():
    time.sleep(1000)  # hangs


@hr.kernel(op="prefill", role="variant")
def fails_when_long(q_len, **case):
    out, lse = prefill(**case)
    return out, lse + (q_len > 6)


hr.kernel(op="prefill", role="variant", name="refuses_last")(refuses)
