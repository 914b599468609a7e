"""PyTorch's operations are work on the current stream."""

import pytest
import torch
from torch_copy_kernel import twice

import headroom_gpu as hr

pytestmark = pytest.mark.usefixtures("simulation")
WORK = {
    "kernel": lambda target, source: twice(target, source, 4),
    "operation": lambda target, source: torch.mul(source, 2, out=target),
}
WAITS = {
    "wait_stream": lambda side: side.wait_stream(torch.cuda.current_stream()),
    "event": lambda side: side.wait_event(torch.cuda.current_stream().record_event()),
    "synchronize": lambda side: torch.cuda.synchronize(),
    "item": lambda side: torch.ones((), device="cuda").item(),
    "cpu": lambda side: torch.ones(2, device="cuda").cpu(),
}


def hand_over(first, second, wait):
    x, y, z = (torch.ones(4, device="cuda") for _ in range(3))
    torch.cuda.synchronize()
    WORK[first](y, x)
    side = torch.cuda.Stream()
    wait(side)
    with torch.cuda.stream(side):
        WORK[second](z, y)
        return z.tolist()


@pytest.mark.parametrize("first", WORK)
@pytest.mark.parametrize("second", WORK)
def test_a_missing_wait_is_a_race(first, second):
    with pytest.raises(hr.Fault) as caught:
        hand_over(first, second, lambda side: None)
    assert caught.value.kind == "race"


@pytest.mark.parametrize("first", WORK)
@pytest.mark.parametrize("wait", WAITS)
def test_any_wait_orders_them(first, wait):
    assert hand_over(first, "kernel", WAITS[wait]) == [4] * 4


def test_streams_may_share_a_storage():
    x = torch.zeros(4, 2).cuda()
    for column in range(2):
        with torch.cuda.Stream():
            x[:, column] += column
    with pytest.raises(hr.Fault):
        x.sum()
    torch.accelerator.synchronize()
    assert x.sum().item() == 4


def test_the_current_stream():
    side = torch.Stream(device="cuda")
    assert isinstance(side, torch.Stream) and side.device == torch.device("cuda:0")
    with side:
        assert torch.cuda.current_stream() == torch.accelerator.current_stream() == side
    assert torch.cuda.current_stream() == torch.cuda.default_stream() != side


def test_no_times_and_no_graphs():
    start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
    start.record()
    end.record()
    with pytest.raises(hr.Unchecked, match="no times"):
        start.elapsed_time(end)
    assert not torch.cuda.is_current_stream_capturing()
    with pytest.raises(hr.Unchecked, match="CUDA graphs"), torch.cuda.graph(torch.cuda.CUDAGraph()):
        pass
