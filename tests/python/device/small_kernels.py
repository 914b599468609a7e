"""Hand-written PTX, and what the tests of the device need to run it."""

import array
import struct

import headroom_gpu as hr


def kernel(body, name="k", target="sm_80", declarations="", **resources):
    """The body has pointers %a and %b, the thread's index %i, and its words at %ai and %bi."""
    ptx = f"""
.version 8.4
.target {target}
.address_size 64
.file 1 "/project/model.py"
{declarations}
.visible .entry {name}(.param .u64 a, .param .u64 b) {{
  .reg .b64 %a, %b, %ai, %bi, %d<4>;
  .reg .b32 %i, %t, %r<8>;
  .reg .pred %p<4>;
  .loc 1 10 0
  ld.param.u64 %a, [a];
  ld.param.u64 %b, [b];
  mov.u32 %t, %tid.x;
  mov.u32 %r0, %ctaid.x;
  mov.u32 %r1, %ntid.x;
  mad.lo.u32 %i, %r0, %r1, %t;
  mad.wide.u32 %ai, %i, 4, %a;
  mad.wide.u32 %bi, %i, 4, %b;
  .loc 1 42 0
  {body}
  ret;
}}
"""
    return hr.Kernel(ptx, name, **resources)


INCREMENT = "ld.global.u32 %r2, [%ai]; add.u32 %r2, %r2, 1; st.global.u32 [%bi], %r2;"
increment = kernel(INCREMENT, "increment")
copy = kernel("ld.global.u32 %r2, [%ai]; st.global.u32 [%bi], %r2;", "copy")
fill = kernel("st.global.u32 [%bi], %i;", "fill")
collide = kernel("st.global.u32 [%b], %i;", "collide")


def simulate(device="9.0", **options):
    return hr.simulate(device, frameworks=False, **options)


def words(device, values, **options):
    """A buffer over an array, and that array."""
    host = array.array("I", values)
    return device.map(host.buffer_info()[0], 4 * len(host), keep=host, **options), host


def launch(device, what, a, b, grid=1, block=32, **options):
    """`a` and `b` are buffers or addresses."""
    addresses = [getattr(given, "address", given) for given in (a, b)]
    arguments = [struct.pack("Q", address) for address in addresses]
    return device.launch(what, grid, block, arguments, **options)
