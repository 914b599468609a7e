"""Autograd through `ssd_scan`, and `assert_ssd_backward` on other kernels' gradients."""

import ops_chunked_backward
import ops_formulas as formulas
import pytest
import torch
from ops_formulas import examples, moved

import headroom_gpu as hr

NAMES = ("x", "dt", "A", "B", "C")


def example(name):
    _, arguments, keywords = examples()[name]
    return dict(zip(NAMES, arguments, strict=True)) | keywords


def differentiated(scan, inputs, used):
    """The gradients of a loss that weighs the outputs at the indices in `used`."""
    leaves = {
        name: each.detach().requires_grad_()
        for name, each in inputs.items()
        if isinstance(each, torch.Tensor) and each.is_floating_point()
    }
    outputs = [each for index, each in enumerate(scan(**inputs | leaves)) if index in used]
    weights = [(torch.arange(each.numel()) % 7 - 3).view(each.shape).to(each) for each in outputs]
    found = torch.autograd.grad(outputs, list(leaves.values()), weights, materialize_grads=True)
    return {name: each.cpu() for name, each in zip(leaves, found, strict=True)}


def formula(x, dt, A, B, C, initial_state=None, cu_seqlens=None, z=None, **options):
    ends = torch.arange(len(x) + 1) * x.shape[1] if cu_seqlens is None else cu_seqlens
    rows = [x.flatten(0, -3), dt.flatten(0, -2), B.flatten(0, -3), C.flatten(0, -3)]
    out, states = [], []
    for i in range(len(ends) - 1):
        state = torch.zeros(1, *x.shape[-2:], B.shape[-1])
        state = state if initial_state is None else initial_state[i, None]
        for t in range(ends[i], ends[i + 1]):
            token = [each[t, None] for each in rows]
            gate = None if z is None else z.flatten(0, -3)[t, None]
            y, state = formulas.ssm_step(*token[:2], A, *token[2:], state, z=gate, **options)
            out.append(y)
        states.append(state.double())
    return torch.cat(out).view(x.shape), torch.cat(states)


@pytest.mark.parametrize(
    ("name", "used"), [("scan", (0, 1)), ("scan", (1,)), ("ragged_scan", (0,))]
)
def test_autograd_agrees_with_the_formula(name, used):
    inputs = example(name)
    exact = differentiated(formula, inputs, used)
    with hr.simulate("8.0", pedantic=True):
        ours = differentiated(hr.ssd_scan, moved(inputs), used)
    for key, right in exact.items():
        assert ours[key].dtype == inputs[key].dtype
        assert (ours[key].float() - right.float()).norm() <= 0.003 * right.float().norm(), key


def test_compiled_gradients_are_the_same():
    torch.compiler.reset()
    compiled = torch.compile(hr.ssd_scan, fullgraph=True, backend="aot_eager")
    with hr.simulate("8.0"):
        inputs = moved(example("ragged_scan"))
        results = [differentiated(each, inputs, (0, 1)) for each in (hr.ssd_scan, compiled)]
    torch.testing.assert_close(*results, rtol=0, atol=0)


def structured(kind, dtype, length=300, heads=2, head_dim=16, state_dim=16, memory=200):
    """Inputs whose errors do not average out as those of normal ones do."""
    x, z, dout = (torch.randn(1, length, heads, head_dim) for _ in range(3))
    B, C = (torch.randn(1, length, 1, state_dim) for _ in range(2))
    dt = torch.randn(1, length, heads)
    states = torch.randn(2, 1, heads, head_dim, state_dim)
    if kind == "steady":
        x, z, dout, B, C = (each[:, :1] + each / 16 for each in (x, z, dout, B, C))
    if kind in ("positive", "last_token"):
        B, C = B.abs(), C.abs()
    if kind == "last_token":
        dout[:, :-1], states[1] = 0, 0
    if kind == "aligned":
        dout, C = x * z.sign(), B
    if kind == "outliers":
        for each in (x, dout, B, C):
            each[..., 1:] /= 30
    if kind == "wide_steps":
        dt, x = 6 * dt, x / 8
    per_token = {"x": x, "dt": dt, "B": B, "C": C, "z": z, "dout": dout / 32}
    return {name: each.to(dtype) for name, each in per_token.items()} | {
        "A": -(0.5 + torch.rand(heads)) * 32 / memory,
        "D": torch.randn(heads),
        "dt_bias": torch.full([heads], -4.0),
        "initial_state": states[0],
        "dfinal_state": states[1] / 32,
    }


KINDS = ["normal", "steady", "positive", "last_token", "aligned", "outliers", "wide_steps"]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    ("dtype", "chunk", "round_keys"), [(torch.float16, 256, False), (torch.bfloat16, 32, True)]
)
def test_other_correct_kernels_pass(kind, dtype, chunk, round_keys):
    torch.manual_seed(0)
    inputs = structured(kind, dtype)
    gradients = ops_chunked_backward.gradients(inputs, chunk, round_keys)
    assert 0.1 < hr.assert_ssd_backward(**gradients, **inputs, dt_softplus=True) < 0.8


def test_a_wrong_gradient_is_named():
    torch.manual_seed(0)
    inputs = structured("normal", torch.float16, length=40)
    right = ops_chunked_backward.gradients(inputs, 32, False)
    for name, gradient in right.items():
        with pytest.raises(AssertionError, match=f"^{name} is "):
            hr.assert_ssd_backward(**right | {name: 1.2 * gradient}, **inputs, dt_softplus=True)
    with pytest.raises(AssertionError, match="dA is torch.float16, not torch.float32"):
        hr.assert_ssd_backward(**right | {"dA": right["dA"].half()}, **inputs)
    with pytest.raises(ValueError, match="dz is given, but z is not"):
        hr.assert_ssd_backward(**right, **inputs | {"z": None})
