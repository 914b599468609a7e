"""Tensors are where a card would have them."""

import copy
import io
import pickle

import numpy as np
import pytest
import torch
from torch import nn

pytestmark = pytest.mark.usefixtures("simulation")
CUDA = torch.device("cuda", 0)
SCRIPT = "def more(x):\n  return x + torch.ones(4, device=x.device)\n"


def ones(*shape, **options):
    return torch.ones(*shape or (4,), device="cuda", **options)


def within(device):
    with torch.device(device):
        return torch.zeros(2) + torch.tensor([1.0, 2.0])


ON_DEVICE = {
    "text": lambda: torch.randn(2, device="cuda"),
    "text with index": lambda: torch.arange(2, device="cuda:0"),
    "index": lambda: torch.zeros(2, device=0),
    "device": lambda: torch.full((2,), 1, device=torch.device("cuda")),
    "device of an index": lambda: torch.eye(2, device=torch.device(0)),
    "no elements": lambda: torch.empty(0, device="cuda"),
    "like": lambda: torch.rand_like(ones()),
    "like, from the host": lambda: torch.zeros_like(torch.ones(2), device="cuda"),
    "new_zeros": lambda: ones().new_zeros(3),
    "new_tensor": lambda: ones().new_tensor([1, 2]),
    "new": lambda: ones().new(2, 3),
    "tensor": lambda: torch.tensor([[1, 2]], device="cuda"),
    "as_tensor": lambda: torch.as_tensor(np.ones(2), device="cuda"),
    "asarray": lambda: torch.asarray(ones()),
    "context": lambda: within("cuda"),
    "cuda": lambda: torch.ones(2).cuda(0, non_blocking=True),
    "to": lambda: torch.ones(2).to("cuda", torch.half),
    "to an index": lambda: torch.ones(2).to(0),
    "to a tensor": lambda: torch.ones(2).to(ones()),
    "to a dtype": lambda: ones().to(torch.half),
    "type": lambda: torch.ones(2).type("torch.cuda.HalfTensor"),
    "type by class": lambda: torch.ones(2).type(torch.cuda.FloatTensor),
    "type_as": lambda: torch.ones(2).type_as(ones()),
    "legacy constructor": lambda: torch.cuda.LongTensor([1, 2]),
    "view": lambda: ones(2, 2).T[0],
    "reshape that copies": lambda: ones(2, 2).T.reshape(4),
    "host scalar": lambda: torch.tensor(2.0) * ones(),
    "host index": lambda: ones()[torch.tensor([0, 1])],
    "list index": lambda: ones()[[0, 1]],
    "where of numbers": lambda: torch.where(ones() > 0, 1.0, 0.0),
    "one_hot": lambda: nn.functional.one_hot(ones(dtype=torch.long), 3),
    "unravel_index": lambda: torch.unravel_index(ones(dtype=torch.long), (2, 2))[0],
    "pad": lambda: nn.functional.pad(ones(), (1, 1)),
    "script": lambda: torch.jit.CompilationUnit(SCRIPT).more(ones()),
    "packed": lambda: nn.LSTM(1, 1).cuda()(nn.utils.rnn.pack_sequence([ones(2, 1)]))[0].data,
    "subclass": lambda: ones().as_subclass(type("Subclass", (torch.Tensor,), {})) + 1,
    "jagged": lambda: torch.nested.nested_tensor([ones(2), ones(1)], layout=torch.jagged) * 2,
    "sort": lambda: ones().sort().indices,
    "sparse": lambda: ones(2, 2).to_sparse().to_dense(),
    "vmap": lambda: torch.vmap(lambda row: row * torch.ones(2, device=row.device))(ones(3, 2)),
    "out_dtype": lambda: torch.mm(*[ones(2, 2).half()] * 2, out_dtype=torch.float32),
    "distribution": lambda: torch.distributions.Normal(ones(), 1.0).sample(),
    "deepcopy": lambda: copy.deepcopy(ones()),
    "pickle": lambda: pickle.loads(pickle.dumps(ones())),
    "Parameter": lambda: nn.Parameter(ones()),
    "to_empty": lambda: nn.Linear(2, 2, device="meta").to_empty(device="cuda").weight,
    "module to an index": lambda: nn.Linear(2, 2).to(0).weight,
}
ON_HOST = {
    "factory": lambda: torch.ones(2),
    "cpu": lambda: ones().cpu(),
    "to": lambda: ones().to("cpu", torch.half),
    "like": lambda: torch.ones_like(ones(), device="cpu"),
    "new_zeros": lambda: ones().new_zeros(2, device="cpu"),
    "as_tensor": lambda: torch.as_tensor(ones(), device="cpu"),
    "type": lambda: ones().type(torch.FloatTensor),
    "copy_": lambda: torch.zeros(4).copy_(ones()),
    "context": lambda: within("cpu"),
    "pinned": lambda: torch.ones(2).pin_memory(),
}


@pytest.mark.parametrize("name", ON_DEVICE)
@pytest.mark.parametrize("inference", [False, True])
def test_on_the_device(name, inference):
    with torch.inference_mode(inference):
        x = ON_DEVICE[name]()
    assert (x.device, x.is_cuda, x.is_cpu, x.get_device()) == (CUDA, True, False, 0)


@pytest.mark.parametrize("name", ON_HOST)
def test_on_the_host(name):
    x = ON_HOST[name]()
    assert (x.device.type, x.is_cuda, x.is_cpu, x.get_device()) == ("cpu", False, True, -1)


def test_crossing_copies_and_staying_does_not():
    array = np.ones(2)
    x = torch.as_tensor(array, device="cuda")
    x.cpu().zero_()
    array[0] = 5
    assert x.tolist() == [1, 1]
    assert x.cuda() is x and x.to("cuda:0") is x and torch.as_tensor(x, device="cuda") is x


@pytest.mark.parametrize(
    "mix",
    [
        lambda x, host: x + host,
        lambda x, host: host.add_(x),
        lambda x, host: torch.cat([x, host]),
        lambda x, host: x @ host,
        lambda x, host: host[x.long()],
        lambda x, host: torch.equal(x, host),
        lambda x, host: nn.Linear(4, 2)(x),
    ],
)
def test_mixing_devices_raises(mix):
    with pytest.raises(RuntimeError, match="same device"):
        mix(ones(), torch.ones(4))


def test_refusals_of_a_card():
    with pytest.raises(TypeError, match="Use Tensor.cpu"):
        ones().numpy()
    with pytest.raises(TypeError, match="Use Tensor.cpu"):
        np.asarray(ones())
    with pytest.raises(RuntimeError, match="invalid device ordinal"):
        torch.ones(1, device="cuda:1")
    with pytest.raises(AssertionError, match="device"):
        torch.testing.assert_close(ones(), torch.ones(4))
    torch.testing.assert_close(ones(), torch.ones(4), check_device=False)


def test_text():
    assert repr(ones(2)) == f"{ones(2)}" == "tensor([1., 1.], device='cuda:0')"
    assert f"{ones().sum():.1f}" == "4.0"
    assert repr(torch.ones(2)) == "tensor([1., 1.])"
    assert ones().half().type() == "torch.cuda.HalfTensor"
    assert isinstance(ones(), torch.cuda.FloatTensor)


@pytest.mark.parametrize("location", [None, "cpu", "cuda"])
def test_save_and_load(location):
    x, file = torch.arange(4.0, device="cuda"), io.BytesIO()
    torch.save({"device": x, "view": x[2:], "host": torch.ones(2)}, file)
    loaded = torch.load(io.BytesIO(file.getvalue()), map_location=location)
    assert loaded["device"].is_cuda == (location != "cpu")
    assert loaded["host"].is_cuda == (location == "cuda")
    loaded["view"].zero_()
    assert loaded["device"].tolist() == [0, 1, 0, 0]


def test_pinned_memory():
    assert torch.zeros(2, pin_memory=True).is_pinned() and torch.ones(2).pin_memory().is_pinned()
    assert not torch.ones(2).is_pinned() and not (torch.ones(2).pin_memory() + 1).is_pinned()
    loader = torch.utils.data.DataLoader(torch.ones(4, 2), batch_size=2, pin_memory=True)
    assert all(batch.is_pinned() for batch in loader)


def test_the_device_has_its_own_random_numbers():
    torch.manual_seed(1)
    host = torch.randn(4)
    torch.manual_seed(1)
    first = torch.randn(4, device="cuda")
    assert torch.equal(torch.randn(4), host) and not torch.equal(first.cpu(), host)
    torch.cuda.manual_seed(1)
    assert torch.equal(torch.randn(4, device="cuda"), first) and torch.cuda.initial_seed() == 1


def test_generators():
    generator = torch.Generator(device="cuda").manual_seed(3)
    first = torch.rand(4, device="cuda", generator=generator)
    assert isinstance(generator, torch.Generator) and generator.device == CUDA
    assert torch.equal(ones().uniform_(generator=generator.manual_seed(3)), first)
    with pytest.raises(RuntimeError, match="Expected a 'cuda' device type for generator"):
        torch.rand(4, device="cuda", generator=torch.Generator())
