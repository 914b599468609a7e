"""Importing this lets PyTorch for the CPU stand in on tests/standin, which no real one can use.

A tensor over device memory is a downloaded copy. Leaving a stream's context queues its changes.
"""

import ctypes
from contextlib import contextmanager

import torch

driver = ctypes.CDLL("libcuda.so.1")
streams, entries, mirrors, uploads = [], [], [], []
_as_tensor, _full = torch.as_tensor, torch.full


def _transfer(call, target, source, size):
    addresses = map(ctypes.c_uint64, (target, source, size))
    assert call(*addresses, streams[-1]) == 0


def wait():
    assert driver.cuStreamSynchronize(streams[-1]) == 0


def work(size=10**6):
    """Queues what the stand-in's clock takes 100 us for."""
    if not hasattr(work, "scratch"):
        work.scratch = ctypes.c_uint64()
        assert driver.cuMemAlloc_v2(ctypes.byref(work.scratch), ctypes.c_size_t(size)) == 0
    assert driver.cuMemsetD8Async(work.scratch, 0, ctypes.c_size_t(size), streams[-1]) == 0


def as_tensor(memory, **options):
    if not hasattr(memory, "__cuda_array_interface__"):
        return _as_tensor(memory, **options)
    about = memory.__cuda_array_interface__
    if mirrors and mirrors[-1][3] is not entries[-1]:
        mirrors.clear()
    mirror = torch.empty(about["shape"], dtype=torch.uint8)
    _transfer(driver.cuMemcpyDtoHAsync_v2, mirror.data_ptr(), about["data"][0], len(mirror))
    wait()
    mirrors.append([about["data"][0], mirror, mirror._version, entries[-1]])
    return mirror


@contextmanager
def stream(handle):
    streams[:] = [handle]
    entries[:] = [object()]
    yield
    for entry in mirrors:
        address, mirror, version, _ = entry
        if mirror._version != version:
            uploads.append(mirror.clone())
            _transfer(driver.cuMemcpyHtoDAsync_v2, address, uploads[-1].data_ptr(), len(mirror))
            entry[2] = mirror._version


torch.as_tensor = as_tensor
torch.full = lambda *arguments, device=None, **options: _full(*arguments, **options)
torch.cuda.is_available = lambda: True
torch.cuda.set_device = lambda ordinal: None
torch.cuda.ExternalStream = ctypes.c_void_p
torch.cuda.stream = stream
