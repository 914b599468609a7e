"""Work runs at once, and still races with other streams' work."""

import pytest
from small_kernels import INCREMENT, fill, increment, kernel, launch, words

import headroom_gpu as hr
from headroom_gpu.device import Region


@pytest.fixture
def buffers(device):
    return [words(device, [0] * 32)[0] for _ in range(3)]


def by_event(device, side):
    event = device.create_event()
    device.record_event(event)
    device.wait_event(side, event)
    device.destroy_event(event)


def by_waiting_for_an_event(device, side):
    event = device.create_event()
    device.record_event(event)
    device.synchronize_event(event)


@pytest.mark.parametrize(
    "order",
    [
        by_event,
        by_waiting_for_an_event,
        lambda device, side: device.synchronize(),
        lambda device, side: device.synchronize(0),
    ],
)
def test_ordered_streams_pass(device, buffers, order):
    a, b, _ = buffers
    side = device.create_stream()
    launch(device, fill, 0, a)
    order(device, side)
    assert launch(device, increment, a, b, stream=side).status == "pass"


def test_a_stream_that_is_made_later_races_too(device, buffers):
    a, b, c = buffers
    launch(device, fill, 0, a)
    for _ in range(600):  # neither these nor the buffers that they free make it forgotten
        launch(device, increment, c, device.allocate(128))
    side = device.create_stream()
    device.synchronize(side)
    with pytest.raises(hr.Fault, match="'x'.* races with the write by kernel fill") as caught:
        launch(device, increment, a, b, stream=side, names=[(a.address, "x")])
    assert caught.value.kind == "race"
    assert launch(device, increment, a, b, stream=side).status == "pass"


def test_the_hosts_work_races_by_the_byte(simulation, device, buffers):
    a, b, _ = buffers
    side = device.create_stream()
    even, odd = (Region(a.address + 4 * first, 4, (16,), (8,)) for first in (0, 1))
    device.host_work("aten.fill_", 0, [], [even])
    device.host_work("aten.add_", side, [odd], [odd])
    with pytest.raises(hr.Fault, match="races with the write by aten.add_"):
        launch(device, increment, a, b)
    launch(device, fill, 0, a, stream=side)
    with pytest.raises(hr.Fault, match="aten.sum: .* races with the write by kernel fill"):
        device.host_work("aten.sum", 0, [even], [])
    assert [fault.kind for fault in simulation.failures] == ["race", "race"]


def hopper(body):
    return kernel(body, target="sm_90")


EARLY = "griddepcontrol.launch_dependents;"
WAIT = "griddepcontrol.wait;"


@pytest.mark.parametrize("first", [fill, hopper(EARLY + "st.global.u32 [%bi], %i;")])
def test_a_dependent_launch_must_wait(device, buffers, first):
    a, b, c = buffers
    launch(device, first, 0, a)
    launch(device, hopper(WAIT + INCREMENT), a, b, dependent=True)
    launch(device, first, 0, a)
    launch(device, hopper(INCREMENT), c, b, dependent=True)
    launch(device, first, 0, a)
    device.synchronize()
    launch(device, hopper(INCREMENT), a, b, dependent=True)
    launch(device, first, 0, a)
    device.host_work("a copy", 0, [], [])
    launch(device, hopper(INCREMENT), a, b, dependent=True)
    launch(device, first, 0, a)
    device.pass_host_work()
    launch(device, hopper(INCREMENT), a, b, dependent=True)
    device.synchronize()
    for _ in range(2):  # as an autotuner tries its configs
        with device.undoing():
            launch(device, hopper(INCREMENT), a, b, dependent=True)
    launch(device, first, 0, a)
    with pytest.raises(hr.Fault, match="before griddepcontrol.wait.*model.py:42"):
        launch(device, hopper(INCREMENT), a, b, dependent=True)


def test_a_dependent_launch_may_overwrite_only_what_was_read_before_it_could_start(device, buffers):
    a, b, _ = buffers
    overwrite = hopper("st.global.u32 [%ai], %i;")
    for reader in (INCREMENT, INCREMENT + EARLY):
        launch(device, hopper(reader), a, b)
        launch(device, overwrite, a, 0, dependent=True)
    launch(device, hopper(EARLY + INCREMENT), a, b)
    with pytest.raises(hr.Fault, match="a launch ahead of it reads that"):
        launch(device, overwrite, a, 0, dependent=True)


def test_a_launch_that_does_not_wait_passes_on_what_is_ahead_of_it(device, buffers):
    a, b, _ = buffers
    launch(device, fill, 0, a)
    launch(device, hopper(""), 0, 0, dependent=True)
    with pytest.raises(hr.Fault, match="kernel fill"):
        launch(device, hopper(INCREMENT), a, b, dependent=True)
