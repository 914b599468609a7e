"""The functions are PyTorch operators: they can be checked, traced and compiled."""

import pytest
import torch
from ops_formulas import examples, moved, randn

import headroom_gpu as hr

ONE_OF_EACH = ["every_option", "ragged", "paged", "latent", "scan", "step"]


@pytest.mark.parametrize("example", [*ONE_OF_EACH, "step_in_place", "heads_inside"])
def test_opcheck(example):
    source = {"step_in_place": "step", "heads_inside": "full"}.get(example, example)
    function, arguments, keywords = examples()[source]
    getattr(hr, function)  # registers the operators
    if example == "heads_inside":
        arguments = [x.transpose(1, 2).contiguous().transpose(1, 2) for x in arguments]
    op = getattr(torch.ops.headroom, "ssm_step_" if example == "step_in_place" else function)
    with hr.simulate("8.0"):
        results = torch.library.opcheck(op, tuple(moved(arguments)), moved(keywords))
    assert set(results.values()) == {"SUCCESS"}


@pytest.mark.parametrize("example", ONE_OF_EACH)
def test_compiled_whole(example):
    name, arguments, keywords = examples()[example]
    keywords |= {"inplace": True} if example == "step" else {}
    function = getattr(hr, name)
    torch.compiler.reset()
    compiled = torch.compile(function, fullgraph=True, backend="aot_eager")
    with hr.simulate("8.0"):
        results = []
        for each in (function, compiled):
            inputs = moved(arguments)
            results.append(moved([each(*inputs, **moved(keywords)), inputs], "cpu"))
    torch.testing.assert_close(*results, rtol=0, atol=0)


def test_meta_tensors_give_shapes():
    q, k, v = moved(examples()["full"][1], "meta")
    out, lse = hr.attention(q, k, v, return_lse=True)
    assert (out.shape, lse.shape, lse.dtype) == ((2, 4, 9, 8), (2, 4, 9), torch.float32)


@pytest.mark.parametrize("example", ["paged", "latent", "step"])
def test_backward_raises(example):
    function, arguments, keywords = examples()[example]
    keywords |= {"inplace": True} if example == "step" else {"return_lse": True}
    with hr.simulate("8.0"):
        arguments = moved(arguments)
        arguments[0].requires_grad_()
        for result in getattr(hr, function)(*arguments, **moved(keywords)):
            with pytest.raises(NotImplementedError, match=f"{function} has no backward pass"):
                result.sum().backward(retain_graph=True)


def test_compiled_forward_runs_and_only_backward_raises():
    _, (q, *cache), _ = examples()["paged"]
    compiled = torch.compile(hr.decode, fullgraph=True, backend="aot_eager")
    with hr.simulate("8.0"):
        out = compiled(q.cuda().requires_grad_(), *moved(cache))
        with pytest.raises(NotImplementedError, match="no backward pass"):
            out.sum().backward()


def test_forward_mode_raises():
    q = randn(1, 1, 4, 8)
    with pytest.raises(NotImplementedError, match="forward-mode"):
        torch.func.jvp(lambda q: hr.attention(q, q, q), (q,), (q,))
