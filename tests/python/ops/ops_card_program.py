"""Makes the requests of one decode on gpu:1, as PyTorch's side does, with no PyTorch.

Takes the library's path, and runs against tests/standin. Prints the replies and the output.
"""

import ctypes
import json
import os
import struct
import sys
from ctypes import byref, c_size_t, c_uint64, c_void_p

cuda = ctypes.CDLL("libcuda.so.1")
library = ctypes.CDLL(sys.argv[1])
library.hr_py_op_launch.restype = ctypes.c_char_p


def call(name, *arguments):
    assert getattr(cuda, name)(*arguments) == 0, name


def allocate(size):
    address = c_uint64()
    call("cuMemAlloc_v2", byref(address), c_size_t(size))
    return address


def mark(text):
    with open(os.environ["STANDIN_LOG"], "a") as log:
        print(text, file=log)


def tensor(dtype, shape, data):
    address = allocate(len(data))
    host = ctypes.create_string_buffer(data)
    kept.append(host)
    call("cuMemcpyHtoDAsync_v2", address, host, c_size_t(len(data)), stream)
    strides = [1]
    for size in reversed(shape[1:]):
        strides.insert(0, strides[0] * size)
    where = {"address": address.value, "host": ctypes.addressof(host)}
    return {"dtype": dtype, "shape": shape, "strides": strides, **where}


def launch(**settings):
    request = {"__metadata__": {"op": "decode", "splits": "2"}, "tensors": tensors}
    request |= {"device": "gpu:1", "stream": stream.value, **settings}
    return json.loads(library.hr_py_op_launch(json.dumps(request).encode()))


kept = []
other, context, stream = c_void_p(), c_void_p(), c_void_p()
call("cuInit", 0)
call("cuDevicePrimaryCtxRetain", byref(other), 0)
call("cuDevicePrimaryCtxRetain", byref(context), 1)
call("cuCtxSetCurrent", context)
call("cuStreamCreate", byref(stream), 1)

# With q at zero, the output is the mean of the values: three of page 1, whose key j holds j + 4.
values = struct.pack("64e", *[key for key in range(8) for _ in range(8)])
tensors = {
    "q": tensor("f16", [1, 1, 1, 8], bytes(16)),
    "k_cache": tensor("f16", [2, 4, 1, 8], values),
    "v_cache": tensor("f16", [2, 4, 1, 8], values),
    "page_table": tensor("i32", [1, 1], struct.pack("i", 1)),
    "kv_lens": tensor("i32", [1], struct.pack("i", 3)),
    "out": tensor("f16", [1, 1, 1, 8], bytes(16)),
    "lse": tensor("f32", [1, 1, 1], bytes(4)),
}
replies = [launch()]
size = replies[0]["workspace_bytes"]
workspace = {"workspace": allocate(size).value, "workspace_bytes": size}
replies.append(launch(**workspace))
replies.append(launch(**workspace))
call("cuCtxSetCurrent", other)
mark("begin")
replies.append(launch(**workspace))
mark("end")
out = ctypes.create_string_buffer(16)
call("cuMemcpyDtoHAsync_v2", out, c_uint64(tensors["out"]["address"]), c_size_t(16), stream)
call("cuStreamSynchronize", stream)
replies.append(launch(device="gpu:2"))
print(json.dumps({"replies": replies, "out": struct.unpack("8e", out.raw)}))
