"""Autograd through `attention` and `prefill`, and the asserts on gradients."""

import ops_formulas as formulas
import pytest
import torch
from ops_formulas import assert_close, examples, moved, randn

import headroom_gpu as hr


def gradients(function, arguments, keywords, weights):
    """Of q, k, v and any sinks. `weights` are the gradients of out and lse, or None."""
    leaves = [x.detach().requires_grad_() for x in arguments[:3]]
    sinks = {"sinks": keywords["sinks"].detach().requires_grad_()} if "sinks" in keywords else {}
    results = function(*leaves, *arguments[3:], **(keywords | sinks))
    used = [(x, w.to(x)) for x, w in zip(results, weights, strict=True) if w is not None]
    outputs, douts = zip(*used, strict=True)
    return torch.autograd.grad(outputs, [*leaves, *sinks.values()], douts, materialize_grads=True)


def both(name, arguments, keywords, uses=(True, False), ours=None):
    """Our gradients, float64's, and dout."""
    formula = getattr(formulas, name)
    results = formula(*arguments, **keywords)
    weights = [randn(*x.shape, dtype=arguments[0].dtype) for x in results]
    weights = [each if used else None for each, used in zip(weights, uses, strict=True)]
    wide = [x.double() for x in arguments[:3]]
    exact = gradients(formula, [*wide, *arguments[3:]], keywords, weights)
    options = moved(keywords) | {"return_lse": True}
    got = gradients(ours or getattr(hr, name), moved(arguments), options, moved(weights))
    return moved(got, "cpu"), [x.double() for x in exact], weights[0]


@pytest.mark.parametrize("card", ["8.0", "9.0"])
@pytest.mark.parametrize("example", ["full", "bf16", "every_option", "ragged"])
def test_gradients_are_autograds_and_pass_their_assert(example, card):
    name, arguments, keywords = examples()[example]
    with hr.simulate(card, pedantic=True):
        got, exact, dout = both(name, arguments, keywords)
    assert_close(got, exact)
    dsinks = {"dsinks": got[3]} if "sinks" in keywords else {}
    check = getattr(hr, f"assert_{name}_backward")
    assert 0 < check(*got[:3], dout, *arguments, **keywords, **dsinks) < 0.6


@pytest.mark.parametrize("uses", [(True, True), (False, True)])
@pytest.mark.parametrize("example", ["every_option", "ragged"])
def test_a_loss_may_use_lse(example, uses):
    with hr.simulate("8.0"):
        assert_close(*both(*examples()[example], uses)[:2])


def test_heads_inside_tokens_and_compiled():
    name, arguments, keywords = examples()["every_option"]
    arguments = [x.transpose(1, 2).contiguous().transpose(1, 2) for x in arguments]
    torch.compiler.reset()
    compiled = torch.compile(hr.attention, fullgraph=True, backend="aot_eager")
    with hr.simulate("8.0"):
        for ours in (hr.attention, compiled):
            got, exact, dout = both(name, arguments, keywords, ours=ours)
            assert_close(got[:3], exact[:3])
            # dsinks cancels, so its own size says nothing of the error from the rounded `out`.
            hr.assert_attention_backward(*got[:3], dout, *arguments, **keywords, dsinks=got[3])


@pytest.mark.parametrize(("batch", "queries", "keys"), [(0, 3, 3), (2, 0, 3), (2, 3, 0)])
def test_empty_sequences_give_zeros(batch, queries, keys):
    with hr.simulate("9.0"):
        q, k = (randn(batch, 2, n, 8).cuda().requires_grad_() for n in (queries, keys))
        hr.attention(q, k, k).sum().backward()
        assert not q.grad.cpu().any()
        assert not k.grad.cpu().any()


def test_deterministic_gradients_have_the_same_bits_under_every_schedule():
    torch.manual_seed(0)  # The order of a sum shows in only a few of the rounded elements.
    arguments = [randn(1, 4, 128, 64), randn(1, 4, 520, 64), randn(1, 4, 520, 64)]
    weights = [randn(1, 4, 128, 64), None]

    def dq(schedule, **keywords):
        with hr.simulate("8.0", schedule=schedule):
            options = keywords | {"return_lse": True}
            return gradients(hr.attention, moved(arguments), options, moved(weights))[0].cpu()

    assert not torch.equal(dq(1), dq(2))
    assert torch.equal(dq(1, deterministic=True), dq(2, deterministic=True))
    torch.use_deterministic_algorithms(True)
    try:
        assert torch.equal(dq(1), dq(2))
    finally:
        torch.use_deterministic_algorithms(False)


def test_gradients_that_do_not_exist_raise():
    with hr.simulate("8.0"):
        q, slopes = randn(1, 1, 4, 8).cuda().requires_grad_(), torch.ones(1).cuda()
        with pytest.raises(NotImplementedError, match="no gradient for alibi_slopes"):
            hr.attention(q, q, q, alibi_slopes=slopes.requires_grad_()).sum().backward()
        (first,) = torch.autograd.grad(hr.attention(q, q, q).sum(), q, create_graph=True)
        with pytest.raises(NotImplementedError, match="attention_backward has no backward pass"):
            first.sum().backward()


@pytest.mark.parametrize("name", ["scale", "softcap"])
def test_a_learned_number_works_forwards_and_raises_backwards(name):
    with hr.simulate("8.0"):
        q, number = randn(1, 1, 4, 8).cuda().requires_grad_(), torch.tensor(2.0, requires_grad=True)
        out = hr.attention(q, q, q, **{name: number})
        assert torch.equal(out.cpu(), hr.attention(q, q, q, **{name: 2.0}).cpu())
        hr.assert_attention(out, q, q, q, **{name: number})
        with pytest.raises(NotImplementedError, match=f"no gradient for {name}"):
            out.sum().backward()


def test_the_assert_passes_pytorchs_gradients_and_names_a_wrong_row():
    torch.manual_seed(0)
    q, k, v = (randn(2, 2, 70, 32).requires_grad_() for _ in "qkv")
    dout = randn(2, 2, 70, 32)
    torch.nn.functional.scaled_dot_product_attention(q, k, v, is_causal=True).backward(dout)
    given = (q.grad, k.grad, v.grad, dout, q, k, v)
    hr.assert_attention_backward(*given, causal=True)
    k.grad[1, 0, 9] *= 1.01
    with pytest.raises(AssertionError, match=r"dk is .* batch 1, head 0, position 9"):
        hr.assert_attention_backward(*given, causal=True)
    with pytest.raises(TypeError, match="dq must be a tensor"):
        hr.assert_attention_backward(None, *given[1:])
    with pytest.raises(ValueError, match="dout has shape"):
        hr.assert_attention_backward(*given[:3], dout[:1], q, k, v)
