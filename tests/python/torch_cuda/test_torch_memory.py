"""Addresses, lifetimes, and what outlives a simulation."""

import concurrent.futures
import threading

import pytest
import torch
from torch_copy_kernel import twice

import headroom_gpu as hr
from headroom_gpu import torch_cuda


def fault_of(function, *args):
    with pytest.raises(hr.Fault) as caught:
        function(*args)
    return caught.value.kind


def test_views_share_one_mapping(simulation):
    x = torch.arange(8.0, device="cuda")
    table = torch.tensor([x[4:].data_ptr(), x.data_ptr()], device="cuda")
    twice(*table.tolist(), 4)
    assert x.tolist() == [0, 1, 2, 3, 0, 2, 4, 6]
    assert x.untyped_storage().data_ptr() == x.data_ptr() and x.data_ptr() % 512 == 0
    assert fault_of(twice, x[5:], x, 4) == "out-of-bounds"


def test_a_kernel_cannot_use_a_host_tensor(simulation):
    x = torch.ones(4, device="cuda")
    with pytest.raises(ValueError, match="CPU tensor"):
        twice(x, torch.ones(4), 4)
    twice(x, torch.ones(4).pin_memory(), 4)
    assert x.tolist() == [2] * 4


@pytest.mark.parametrize(
    "end",
    [
        lambda held: held.clear(),
        lambda held: held[0].resize_(100),
        lambda held: held[0].set_(),
        lambda held: held[0].untyped_storage().resize_(0),
        lambda held: torch.ones(100, device="cuda", out=held[0].resize_(0)),
    ],
)
def test_a_stale_pointer_is_a_fault(simulation, end):
    held = [torch.ones(4, device="cuda")]
    stale = held[0].data_ptr()
    end(held)
    assert fault_of(twice, torch.ones(4, device="cuda"), stale, 4) == "out-of-bounds"


def test_a_tensor_over_a_buffer(simulation):
    x = torch_cuda.tensor_over(simulation.device.allocate(32), (2, 3), torch.float32, None, 8)
    twice(x, torch.ones(4, device="cuda"), 4)
    assert x.is_cuda and x[0].tolist() == [2] * 3 and torch_cuda.first_unwritten(x) == (1, 1)


def test_memory_figures(simulation):
    before = torch.cuda.memory_allocated()
    torch.cuda.reset_peak_memory_stats()
    x = torch.ones(1000, device="cuda")
    assert torch.cuda.memory_allocated() == torch.accelerator.memory_allocated() == before + 4096
    del x
    assert (torch.cuda.memory_allocated(), torch.cuda.max_memory_allocated()) == (
        before,
        before + 4096,
    )
    free, total = torch.cuda.mem_get_info()
    assert (free, total) == (total - before, simulation.device.card.memory_bytes)
    with pytest.raises(torch.OutOfMemoryError):
        torch.empty(total + 1, dtype=torch.uint8, device="cuda")


def test_questions_follow_the_card():
    with hr.simulate("7.5") as outer:
        assert torch.cuda.is_available() and torch.accelerator.is_available()
        assert torch.cuda.device_count() == 1 and torch.version.cuda
        assert torch.accelerator.current_accelerator().type == "cuda"
        assert not torch.cuda.is_bf16_supported(including_emulation=False)
        with hr.simulate("h100-sxm"), torch.cuda.device("cuda:0"):
            properties = torch.cuda.get_device_properties(torch.cuda.current_device())
            assert "H100" in torch.cuda.get_device_name() and torch.cuda.is_bf16_supported()
            assert (properties.major, properties.multi_processor_count) == (9, 132)
        assert torch.cuda.get_device_capability() == (7, 5) and not outer.failures


def test_tensors_outlive_a_simulation():
    with hr.simulate("8.0"):
        x = torch.empty(4, device="cuda")
        twice(x, torch.ones(4, device="cuda"), 2)
    assert not x.is_cuda
    x[2] = 7
    with hr.simulate("9.0"):
        assert x.is_cuda and torch_cuda.first_unwritten(x) == (3,)
        twice(x, x, 3)
        assert x[:3].tolist() == [4, 4, 14]


@pytest.mark.filterwarnings("ignore:torch.set_default_tensor_type")
def test_everything_is_restored():
    owners = [torch, torch._C, torch.cuda, torch.version, torch.UntypedStorage, threading.Thread]

    def attributes(owner):
        return {name: id(value) for name, value in vars(owner).items() if "warning" not in name}

    with hr.simulate("8.0"):  # which imports what it needs
        pass
    before = list(map(attributes, owners))
    with pytest.raises(ZeroDivisionError), hr.simulate("8.0"):
        torch.set_default_tensor_type(torch.cuda.FloatTensor)
        torch.cuda.set_stream(torch.cuda.Stream())
        assert torch.ones(1).is_cuda
        raise ZeroDivisionError
    assert list(map(attributes, owners)) == before
    assert not torch._C._len_torch_function_stack() and not torch._C._len_torch_dispatch_stack()
    assert not torch.ones(1).is_cuda and torch.UntypedStorage(4).device.type == "cpu"


def test_other_threads():
    def work(results):
        x = torch.ones(2, device="cuda", requires_grad=True)
        (x * 2).sum().backward()
        results.append(x.grad.is_cuda)

    results = []
    with concurrent.futures.ThreadPoolExecutor(1) as older:
        older.submit(int).result()
        with hr.simulate("8.0"):
            older.submit(work, results).result()
            thread = threading.Thread(target=work, args=(results,))
            thread.start()
            thread.join()
    assert results == [True, True]
