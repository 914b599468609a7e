"""Kernels for the projects that these tests make, which need no compiler."""

import struct

import headroom_gpu as hr
from headroom_gpu import simulation

_PTX = """
.version 8.0
.target sm_75
.address_size 64
.visible .entry fill(.param .u64 out) {
  .reg .b32 %r<3>;
  .reg .b64 %rd<3>;
  .shared .b32 cell;
  ld.param.u64 %rd0, [out];
  mov.u32 %r0, %tid.x;
  EXTRA
  mul.wide.u32 %rd1, %r0, 4;
  add.u64 %rd2, %rd0, %rd1;
  st.global.u32 [%rd2], %r0;
  ret;
}
"""


def device():
    return simulation.current().device


def fill(threads=4, extra=""):
    """Stores each thread's index in a buffer of four, and returns that."""
    out = device().allocate(16)
    kernel = hr.Kernel(_PTX.replace("EXTRA", extra), "fill")
    device().launch(kernel, 1, threads, [struct.pack("Q", out.address)])
    return struct.unpack("4I", out.read())


def overrun():
    fill(5)


def unknown():
    fill(extra="pmevent.of.the.future 1;")


def race():
    fill(extra="st.shared.u32 [cell], %r0; ld.shared.u32 %r1, [cell]; add.u32 %r2, %r1, 1;")


def hazard():
    device().hazard("a rule was bent", device().launches[-1])
