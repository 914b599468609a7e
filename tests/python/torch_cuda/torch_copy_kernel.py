"""A kernel in PTX, so that these tests need no Triton."""

import struct

from headroom_gpu import simulation, torch_cuda
from headroom_gpu.device import Kernel

_DOUBLE = Kernel(
    """
.version 8.0
.target sm_75
.address_size 64
.visible .entry twice(.param .u64 target, .param .u64 source) {
  .reg .u64 to, from, offset;
  .reg .u32 thread;
  .reg .f32 value;
  ld.param.u64 to, [target];
  ld.param.u64 from, [source];
  mov.u32 thread, %tid.x;
  mul.wide.u32 offset, thread, 4;
  add.u64 to, to, offset;
  add.u64 from, from, offset;
  ld.global.f32 value, [from];
  add.f32 value, value, value;
  st.global.f32 [to], value;
  ret;
}
""",
    "twice",
)


def twice(target, source, count):
    """Stores twice the first `count` floats. It takes tensors or addresses."""
    addresses = [x if isinstance(x, int) else torch_cuda.address_of(x) for x in (target, source)]
    arguments = [struct.pack("Q", address) for address in addresses]
    simulation.current().device.launch(
        _DOUBLE, 1, count, arguments, stream=torch_cuda.current_stream()
    )
