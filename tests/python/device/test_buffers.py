"""Buffers over host memory, and which of their elements are written."""

import ctypes
import itertools
import math
import mmap
import random
import weakref

import pytest
from small_kernels import copy, fill, increment, kernel, launch, simulate, words

import headroom_gpu as hr
from headroom_gpu.device import Region

gather = kernel(
    "ld.global.u32 %r2, [%ai]; mad.wide.u32 %d0, %r2, 0x4, %a; ld.global.u32 %r3, [%d0];"
)


def vector(buffer, first=0, count=None):
    return Region(buffer.address + 4 * first, 4, (count or buffer.nbytes // 4 - first,), (4,))


def test_an_overrun_does_not_land_in_the_hosts_neighbour(device):
    host = (ctypes.c_uint32 * 64)()
    low = device.map(ctypes.addressof(host), 128)
    high = device.map(ctypes.addressof(host) + 128, 128)
    for address in (low.address + 128, high.address - 128):
        with pytest.raises(hr.Fault, match="out-of-bounds"):
            launch(device, fill, 0, address)
    assert not any(host)


def test_addresses_are_aligned_and_the_same_in_each_simulation():
    def addresses():
        with simulate() as simulation:
            return [simulation.device.allocate(size).address for size in (1, 0, 1000)]

    first = addresses()
    assert first == addresses()
    assert len(set(first)) == 3 and all(address % 512 == 0 for address in first)


def test_host_memory_needs_no_alignment(device):
    host = ctypes.create_string_buffer(bytes(range(33)), 33)
    both = device.map(ctypes.addressof(host) + 1, 32)
    four = "{%r2, %r3, %r4, %r5}"
    wide = f"ld.global.v4.u32 {four}, [%a]; st.global.v4.u32 [%a + 16], {four};"
    launch(device, kernel(wide), both, 0, block=1)
    assert host.raw[17:] == bytes(range(1, 17))


def test_a_released_buffer_is_a_fault_and_lets_its_memory_go(device):
    buffer, host = words(device, range(32))
    address, kept = buffer.address, weakref.ref(host)
    assert device.find(address + 100) is buffer and device.find(address + 129) is None
    assert (device.allocated_bytes, device.buffers()) == (128, [buffer])
    del buffer, host
    assert (kept(), device.find(address), device.allocated_bytes) == (None, None, 0)
    with pytest.raises(hr.Fault, match="freed"):
        launch(device, fill, 0, address)


def test_unwritten_memory_is_poisoned_and_followed(device):
    a, host = words(device, [0] * 32, written=False, name="empty")
    assert set(host) == {0xFFFFFFFF}
    with pytest.raises(hr.Fault, match="'empty'") as caught:
        launch(device, gather, a, 0)
    assert caught.value.kind == "uninitialized"
    launch(device, fill, 0, a, block=20)
    assert device.first_unwritten(vector(a)) == 20
    device.hand_to_host(vector(a))
    with pytest.raises(hr.Fault, match=r"aten.sum reads an unwritten value at index \[20\]"):
        device.require_written(vector(a), "aten.sum")
    a.write(bytes(48), 80)
    assert launch(device, gather, a, 0).status == "pass"


def test_what_a_kernel_copied_unwritten_may_not_reach_the_host(simulation, device):
    a, b, c = (device.allocate(128) for _ in range(3))
    a.write(bytes(64))
    launch(device, copy, a, b)
    device.copy_state(vector(c), vector(b))
    device.hand_to_host(vector(c, 0, 16))
    for buffer in (b, c):
        with pytest.raises(hr.Fault, match=r"offset 64.*model.py:42") as caught:
            buffer.read()
        assert (caught.value.kind, caught.value.kernel) == ("uninitialized", "copy")
    assert len(simulation.failures) == 2
    device.mark_unwritten(vector(b))
    assert b.read() == b"\xff" * 128


def test_a_huge_mapping_is_not_touched(device):
    pages = mmap.mmap(-1, 8 << 30, flags=mmap.MAP_PRIVATE | 0x4000)  # MAP_NORESERVE
    pointer = ctypes.addressof(ctypes.c_char.from_buffer(pages))
    pool = device.map(pointer, len(pages), written=False, poison=False)
    launch(device, fill, 0, pool.address + (5 << 30))
    assert device.first_written(vector(pool)) == (5 << 30) // 4
    assert pages[:4] == bytes(4)
    pool.release()


def test_undoing(device):
    a, host = words(device, range(32))
    b = device.allocate(128)
    with device.undoing():
        for target in (a, a, b, device.allocate(128)):
            launch(device, increment, a, target)
        assert host[0] == 2 and device.first_unwritten(vector(b)) is None
    assert list(host) == list(range(32)) and device.first_written(vector(b)) is None
    launch(device, increment, a, a)
    assert host[0] == 1


def random_view(rng, buffer, shape, itemsize):
    """A region whose elements do not overlap, and each one's bytes."""
    strides, step = [0] * len(shape), itemsize * rng.choice((1, 1, 2))
    for axis in rng.choice((range(len(shape))[::-1], rng.sample(range(len(shape)), len(shape)))):
        strides[axis] = step * rng.choice((1, 1, 1, -1))
        step *= shape[axis] + rng.choice((0, 0, 3))
    indices = itertools.product(*map(range, shape))
    offsets = [sum(map(math.prod, zip(index, strides, strict=True))) for index in indices]
    start = rng.randrange(-min(offsets), buffer.nbytes - max(offsets) - itemsize + 1)
    region = Region(buffer.address + start, itemsize, shape, strides)
    return region, [slice(start + offset, start + offset + itemsize) for offset in offsets]


def test_the_state_of_strided_views_follows_a_model(device):
    rng = random.Random(16)
    buffers = [device.allocate(20001) for _ in range(2)]
    models = [bytearray([1]) * 20001 for _ in range(2)]  # 1 for each unwritten byte
    for _ in range(400):
        shape = rng.choice(([], [2100], [5], [3, 7], [2, 1, 9], [4, 3, 2]))
        itemsize, own = rng.choice((1, 2, 4)), rng.randrange(2)
        model = models[own]
        region, elements = random_view(rng, buffers[own], shape, itemsize)
        mask = ctypes.create_string_buffer(len(elements))
        device.read_state(region, ctypes.addressof(mask))
        unwritten = [any(model[element]) for element in elements]
        written = [not all(model[element]) for element in elements]
        assert list(mask.raw) == unwritten
        assert device.first_unwritten(region) == (unwritten.index(True) if any(unwritten) else None)
        assert device.first_written(region) == (written.index(True) if any(written) else None)

        change = rng.choice(("written", "unwritten", "mask", "copy"))
        if change == "copy":
            source, sources = random_view(rng, buffers[1 - own], shape, itemsize)
            device.copy_state(region, source)
            states = [models[1 - own][element] for element in sources]
        elif change == "mask":
            mask.raw = bytes(rng.choices((0, 1, 7), k=len(elements)))
            device.write_state(region, ctypes.addressof(mask))
            states = [[bool(flag)] * itemsize for flag in mask.raw]
        else:
            getattr(device, f"mark_{change}")(region)
            states = [[change == "unwritten"] * itemsize] * len(elements)
        for element, state in zip(elements, states, strict=True):
            model[element] = state


def test_a_region_must_lie_in_its_buffer(device):
    buffer = device.allocate(128)
    for region in [
        Region(buffer.address, 129),
        Region(buffer.address, 4, (2,), (-4,)),
        Region(buffer.address, 4, (1 << 40, 1 << 40), (0, 0)),
        Region(buffer.address, 4, (1 << 40,), (1 << 62,)),
        Region(buffer.address, 4, (-1,), (4,)),
        Region(buffer.address, 4, (2,), ()),
        Region(4096, 4),
    ]:
        with pytest.raises(ValueError):
            device.mark_written(region)
    device.mark_written(Region(0, 4, (0, 5), (20, 4)))
    assert device.first_written(vector(buffer)) is None
