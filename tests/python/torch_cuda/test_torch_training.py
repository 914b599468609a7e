"""Backward passes, autocast, optimizers and a project's own operators."""

import pytest
import torch
from torch import nn
from torch.utils.checkpoint import checkpoint, create_selective_checkpoint_contexts
from torch_copy_kernel import twice

pytestmark = pytest.mark.usefixtures("simulation")


def leaf(*shape, device="cuda"):
    return torch.ones(*shape or (4,), device=device, requires_grad=True)


def doubled(x):
    out = torch.empty(x.shape, device=x.device)
    twice(out, x.contiguous(), x.numel())
    return out


class Twice(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        return doubled(x), doubled(x)

    @staticmethod
    def backward(ctx, used, unused):
        return doubled(used) + doubled(unused)  # autograd makes the second from nothing


@pytest.mark.parametrize("start", ["cuda", "cpu"])
@pytest.mark.parametrize("end", ["cuda", "cpu"])
def test_gradients_cross_as_their_values_did(start, end):
    x = leaf(device=start)
    Twice.apply(x.cuda())[0].to(end)[1:].sum().backward()
    assert x.grad.device.type == start and x.grad.tolist() == [0, 2, 2, 2]


def test_gradient_of_a_host_scalar_and_of_an_assignment():
    scale, host, target = (
        torch.tensor(1.0, requires_grad=True),
        leaf(2, device="cpu"),
        torch.zeros(4).cuda(),
    )
    target[:2] = host
    (target * scale).sum().backward()
    assert not scale.grad.is_cuda and not host.grad.is_cuda and scale.grad.item() == 2


def test_hooks_and_second_derivatives():
    x, seen = leaf(), []
    x.register_hook(lambda gradient: seen.append(gradient.device.type))
    (first,) = torch.autograd.grad((x**3).max(), x, create_graph=True)
    first.sum().backward()
    assert seen == ["cuda", "cuda"] and x.grad.is_cuda


@pytest.mark.parametrize("reentrant", [False, True])
def test_checkpoints_repeat_the_random_numbers(reentrant):
    x = leaf(64)
    y = checkpoint(lambda x: Twice.apply(nn.functional.dropout(x))[0], x, use_reentrant=reentrant)
    y.sum().backward()
    assert torch.equal(x.grad, y)


def test_selective_checkpoints():
    def contexts():
        return create_selective_checkpoint_contexts([torch.ops.aten.mm.default])

    x = leaf(2, 2)
    checkpoint(
        lambda x: (x @ x).relu(), x, use_reentrant=False, context_fn=contexts
    ).sum().backward()
    assert x.grad.is_cuda and x.grad.tolist() == [[4, 4]] * 2


def test_saved_tensors_come_back_from_the_host():
    x = leaf()
    with torch.autograd.graph.save_on_cpu(pin_memory=True):
        y = x * x
    y.sum().backward()
    assert x.grad.is_cuda and x.grad.tolist() == [2] * 4


@pytest.mark.parametrize("options", [{}, {"foreach": True}, {"fused": True}])
def test_training_matches_the_host(options):
    def train(device):
        torch.manual_seed(0)
        layer = nn.TransformerEncoderLayer(8, 2, 8, dropout=0.0)
        model = nn.Sequential(nn.Embedding(5, 8), layer, nn.Linear(8, 5)).to(device)
        optimizer = torch.optim.AdamW(model.parameters(), eps=1e-3, **options)
        tokens = torch.arange(5, device=device)
        for _ in range(2):
            nn.functional.cross_entropy(model(tokens), tokens).backward()
            nn.utils.clip_grad_norm_(model.parameters(), 1.0)
            optimizer.step()
        assert all(p.device.type == p.grad.device.type == device for p in model.parameters())
        return [p.cpu() for p in model.parameters()]

    torch.testing.assert_close(train("cuda"), train("cpu"))


def test_autocast_follows_the_rules_for_cuda():
    x, host = leaf(4, 4), torch.ones(4, 4)
    with torch.autocast("cuda", torch.bfloat16):
        product = x @ x
        assert product.dtype == nn.Linear(4, 4).cuda()(x).dtype == torch.bfloat16
        assert nn.MultiheadAttention(4, 1).cuda()(x, x, x)[0].dtype == torch.bfloat16
        assert product.softmax(0).dtype == product.sum().dtype == (product**2).dtype == torch.float
        assert product.relu().dtype == product.sum(dtype=torch.bfloat16).dtype == torch.bfloat16
        assert (host @ host).dtype == torch.float
    with torch.autocast("cpu"):
        assert (x @ x).dtype == torch.float
    product.sum().backward()
    assert x.grad.dtype == torch.float and x.grad.is_cuda


@pytest.mark.parametrize(
    "layer",
    [
        lambda x, w: nn.functional.layer_norm(x, (8,), w, w),
        lambda x, w: nn.functional.group_norm(x, 2, w, w),
        lambda x, w: nn.functional.embedding((x > 0).long(), w[:, None])[..., 0],
    ],
)
def test_half_precision_is_summed_in_float(layer):
    torch.manual_seed(0)
    x, gradient = torch.randn(2, 2000, 8, device="cuda").bfloat16()
    found = []
    for dtype in (torch.bfloat16, torch.float64):
        weight = leaf(8).to(dtype)
        found += torch.autograd.grad(layer(x.to(dtype), weight), weight, gradient.to(dtype))
    assert (found[0] - found[1]).abs().max() < 2**-7 * found[1].abs().max()


def test_custom_fwd_and_the_gradient_scaler():
    class InFloat(torch.autograd.Function):
        @staticmethod
        @torch.amp.custom_fwd(device_type="cuda", cast_inputs=torch.float32)
        def forward(ctx, x):
            assert x.dtype == torch.float32
            return doubled(x)

        @staticmethod
        @torch.amp.custom_bwd(device_type="cuda")
        def backward(ctx, gradient):
            return doubled(gradient)

    x, scaler = leaf(2, 2), torch.amp.GradScaler(init_scale=4.0)
    with torch.autocast("cuda"):
        loss = InFloat.apply(x @ x).sum()
    scaler.scale(loss).backward()
    scaler.step(torch.optim.SGD([x], lr=1.0))
    scaler.update()
    assert x.tolist() == [[-7, -7], [-7, -7]]


@torch.library.custom_op("torch_tests::doubled", mutates_args=(), device_types="cuda")
def custom(x: torch.Tensor) -> torch.Tensor:
    return doubled(x)


custom.register_fake(lambda x: torch.empty_like(x))
custom.register_autograd(lambda ctx, gradient: custom(gradient))
library = torch.library.Library("torch_tests", "FRAGMENT")
library.define("either(Tensor x) -> Tensor")
library.impl("either", doubled, "CUDA")
library.impl("either", torch.neg, "CPU")
library.define("composite(Tensor x) -> Tensor")
library.impl("composite", doubled, "CompositeImplicitAutograd")


def test_operators_get_their_cuda_kernels(simulation):
    x = leaf()
    custom(x).sum().backward()
    assert x.grad.tolist() == [2] * 4 and len(simulation.launches) == 2
    assert torch.ops.torch_tests.either(x.detach()).tolist() == [2] * 4
    assert torch.ops.torch_tests.either(torch.ones(1)).tolist() == [-1]
    assert torch.ops.torch_tests.composite(x).tolist() == [2] * 4
    with pytest.raises(NotImplementedError):
        custom(torch.ones(4))


def test_opcheck():
    assert set(torch.library.opcheck(custom, (leaf(),)).values()) == {"SUCCESS"}
