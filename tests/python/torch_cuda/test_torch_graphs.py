"""CUDA graphs: a capture does nothing, and a replay does all of it."""

import copy

import pytest
import torch
from torch_copy_kernel import twice

import headroom_gpu as hr

pytestmark = pytest.mark.usefixtures("simulation")


def captured(work):
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        assert torch.cuda.is_current_stream_capturing()
        result = work()
    assert not torch.cuda.is_current_stream_capturing()
    return graph, result


def doubled(x, count=4):
    out = torch.empty_like(x)
    twice(out, x, count)
    return out


def test_only_a_replay_does_the_work(simulation):
    x, total = torch.empty(4, device="cuda"), torch.zeros(4, device="cuda")
    graph, y = captured(lambda: total.add_(doubled(x + 1)) * 10)
    assert total.tolist() == [0] * 4 and not simulation.launches
    with pytest.raises(hr.Fault, match="not replayed"):
        y.sum().item()
    for value, expected in ((1, 40), (2, 100)):
        x.fill_(value)
        graph.replay()
        assert y.tolist() == [expected] * 4
    assert len(simulation.launches) == 2


def test_a_replay_is_checked():
    x = torch.ones(4, device="cuda")
    graph, y = captured(lambda: doubled(x, 3).sum())
    graph.replay()
    with pytest.raises(hr.Fault, match="uninitialized"):
        y.item()
    graph, _ = captured(lambda: doubled(x, 5))
    with pytest.raises(hr.Fault, match="out-of-bounds"):
        graph.replay()


def test_indices_and_divisors_are_read_at_the_replay():
    table, index = torch.arange(8).cuda(), torch.full((2,), 99).cuda()
    graph, y = captured(lambda: table[index] // index + torch.randint_like(index, 1))
    index.fill_(3)
    graph.replay()
    assert y.tolist() == [1, 1]


def test_what_a_card_does_without_waiting():
    x, index = torch.zeros(2, 2).cuda(), torch.tensor([1, 0]).cuda()

    def work():
        x[0], x[1, 1] = 2.0, 3
        torch.cat([torch.tensor([], device="cuda"), x.repeat_interleave(index, 0, output_size=1)])
        return x + torch.nn.functional.one_hot(index, 2) + torch.tensor(10)

    graph, y = captured(work)
    graph.replay()
    assert y.tolist() == [[12, 13], [11, 13]]


def test_each_replay_draws_new_numbers():
    graph, y = captured(lambda: torch.rand(4, device="cuda"))
    assert len({(graph.replay(), y.sum().item()) for _ in range(3)}) == 3


def test_copies_with_pinned_memory():
    host = torch.zeros(4).pin_memory()
    graph, y = captured(lambda: doubled(host.cuda(non_blocking=True)).to("cpu", non_blocking=True))
    host.fill_(3)
    graph.replay()
    torch.cuda.synchronize()
    assert y.tolist() == [6] * 4


@pytest.mark.parametrize(
    "wait",
    [torch.Tensor.item, torch.Tensor.cpu, torch.nonzero, lambda x: torch.cuda.synchronize()],
)
def test_the_host_may_not_wait_within_a_capture(wait):
    x = torch.ones(1, device="cuda")
    with pytest.raises(RuntimeError, match="not permitted when stream is capturing"):
        captured(lambda: wait(x))
    assert (x + 1).item() == 2


def test_branches():
    x, side = torch.ones(4, device="cuda"), torch.cuda.Stream()

    def fork(joins):
        side.wait_stream(torch.cuda.current_stream())
        with side:
            y = doubled(x)
        if joins == "first":
            torch.cuda.current_stream().wait_stream(side)
        z = y + 1
        if joins == "last":
            torch.cuda.current_stream().wait_stream(side)
        return z

    graph, z = captured(lambda: fork("first"))
    graph.replay()
    graph.replay()
    assert z.tolist() == [3] * 4
    with pytest.raises(hr.Fault, match="race"):
        captured(lambda: fork("last"))[0].replay()
    with pytest.raises(RuntimeError, match="unjoined"):
        captured(lambda: fork("never"))


def test_a_whole_training_step():
    def stepper(model):
        optimizer = torch.optim.Adam(model.parameters(), lr=0.1, capturable=True)

        def step():
            optimizer.zero_grad()
            model(x).square().sum().backward()
            optimizer.step()

        step()
        return step

    x = torch.randn(4, 3, device="cuda")
    eager = torch.nn.Sequential(torch.nn.Linear(3, 3), torch.nn.BatchNorm1d(3)).cuda()
    graphed = copy.deepcopy(eager)
    step, (graph, _) = stepper(eager), captured(stepper(graphed))
    for _ in range(2):
        x.normal_()
        step()
        graph.replay()
    torch.testing.assert_close(graphed.state_dict(), eager.state_dict())


class Doubled(torch.autograd.Function):
    forward = backward = staticmethod(lambda context, x: doubled(x.contiguous()))


class Layer(torch.nn.Linear):
    def forward(self, x):
        return Doubled.apply(super().forward(x))


def test_graphed_callables():
    eager = Layer(3, 2).cuda()
    x = torch.randn(2, 3, device="cuda")
    graphed = torch.cuda.make_graphed_callables(copy.deepcopy(eager), (torch.zeros_like(x),))
    for model in (eager, graphed):
        model(x).square().sum().backward()
    torch.testing.assert_close(graphed.weight.grad, eager.weight.grad)


def test_a_graph_belongs_to_its_simulation():
    graph, _ = captured(lambda: torch.ones(1, device="cuda"))
    with hr.simulate("8.0"), pytest.raises(hr.Unchecked, match="captured it"):
        graph.replay()
