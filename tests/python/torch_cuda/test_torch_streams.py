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


def measured():
    start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
    start.record()
    end.record()
    end.synchronize()
    return start.elapsed_time(end)


def test_a_time_may_be_printed(simulation):
    each = measured() / 10
    assert f"{each:.2f} ms, {round(1e9 / (each * 1e-3), 1)}/s" == "nan ms, nan/s"
    assert each > 0 and not simulation.failures


@pytest.mark.parametrize(
    "decide", [lambda t: t > 5, lambda t: 2 * t < measured(), lambda t: t - 1 > 0, int]
)
def test_nothing_is_decided_by_a_time(decide):
    with pytest.raises(hr.Unchecked, match="no times"):
        decide(measured())


def test_an_external_stream_is_the_same_stream():
    side = torch.cuda.Stream()
    assert torch.cuda.ExternalStream(side.cuda_stream) == side


INDEXED = {
    "index_put": lambda x, rows: x.__setitem__(rows, x[rows] + 1),
    "index_add": lambda x, rows: x.index_add_(0, rows, x.index_select(0, rows)),
    "columns": lambda x, rows: x.index_fill_(-1, rows, 2),
    "scatter": lambda x, rows: x.scatter_(0, rows[:, None], x.gather(0, rows[:, None])),
}


@pytest.mark.parametrize("name", INDEXED)
def test_an_indexed_operation_uses_only_what_it_picks(name):
    x, rows = torch.ones(4, 4).cuda(), torch.tensor([[0, 2], [3, 1], [1, 1]]).cuda()
    side = torch.cuda.Stream()
    INDEXED[name](x, rows[0])
    with side:
        INDEXED[name](x, rows[1])
    with pytest.raises(hr.Fault, match="race"):
        INDEXED[name](x, rows[2])


def download_into(pinned):
    return torch.zeros(4, pin_memory=pinned).copy_(torch.ones(4).cuda(), non_blocking=True)


def upload():
    host = torch.ones(4).pin_memory()
    host.cuda(non_blocking=True)
    return host


def filled_by_a_kernel():
    host = torch.zeros(4).pin_memory()
    twice(host, torch.ones(4).cuda(), 4)
    return host


@pytest.mark.parametrize(
    ("begin", "use"),
    [
        (lambda: torch.ones(4).cuda().to("cpu", non_blocking=True), torch.sum),
        (lambda: download_into(True), torch.Tensor.numpy),
        (lambda: download_into(True), torch.Tensor.tolist),
        (upload, torch.Tensor.zero_),
        (filled_by_a_kernel, lambda host: host[0].item()),
    ],
)
def test_the_host_must_wait_for_pinned_memory(begin, use):
    host = begin()
    torch.cuda.current_stream().record_event().synchronize()
    use(host)
    with pytest.raises(hr.Fault, match=r"race: the host's"):
        use(begin())


def test_what_needs_no_wait():
    assert download_into(pinned=False).sum() == upload().sum() == 4
