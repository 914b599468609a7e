"""Bad arguments get a plain exception, from an operator and from its assert alike."""

import ops_formulas as formulas
import pytest
import torch
from ops_formulas import examples, moved, randn

import headroom_gpu as hr


def set_to(index, value):
    def change(tensor):
        tensor = tensor.long()
        tensor[index] = value
        return tensor

    return change


# The example; an argument's position or keyword, and its new value or a function of its old one.
BAD = [
    ("full", 0, lambda q: q[0], ValueError, r"q has shape \[4, 9, 16\]; it must be \[batch,"),
    ("full", 0, torch.Tensor.float, TypeError, "q is torch.float32"),
    ("full", 1, torch.Tensor.bfloat16, TypeError, "'k' is bf16; it must be f16"),
    ("full", 2, torch.Tensor.int, TypeError, "v is torch.int32"),
    ("full", 2, None, TypeError, "v must be a tensor"),
    ("full", 1, lambda k: k[:1], ValueError, r"k has shape \[1, 2, 21, 16\]"),
    ("full", 2, lambda v: v[:, :, 1:], ValueError, "v has shape"),
    ("full", 0, lambda q: q[:, :3], ValueError, "2 heads, which do not divide the 3"),
    ("full", "window", 4, ValueError, "a window needs causal"),
    ("every_option", "window", -1, ValueError, "window: -1 is out of range"),
    ("every_option", "scale", float("nan"), ValueError, "scale"),
    ("every_option", "sinks", lambda x: x[:2], ValueError, "sinks has shape"),
    ("every_option", "window", [3, 0], TypeError, r"window must be an int, not \[3, 0\]"),
    ("every_option", "window", 2.5, TypeError, "window must be an int"),
    ("every_option", "window", 2**70, ValueError, "window.* is out of range"),
    ("every_option", "scale", "0.5", TypeError, "scale must be a number"),
    ("every_option", "scale", torch.ones(2), TypeError, "scale must be a number"),
    ("every_option", "causal", "false", TypeError, "causal must be True or False"),
    ("full", "causal", None, TypeError, "causal must be True or False"),
    ("every_option", "sinks", torch.Tensor.tolist, TypeError, "sinks must be a tensor, not list"),
    ("scan", 1, None, TypeError, "dt must be a tensor, not NoneType"),
    ("step", 2, None, TypeError, "A must be a tensor, not NoneType"),
    ("ragged", 3, set_to(4, 13), ValueError, "'cu_seqlens_q' must run from 0 to .* 12"),
    ("ragged", 4, set_to(2, 5), ValueError, "'cu_seqlens_k' falls at index 2"),
    ("ragged", 4, lambda x: x[1:], ValueError, "cu_seqlens_k has shape"),
    ("ragged", 3, torch.Tensor.float, TypeError, "cu_seqlens_q is torch.float32"),
    ("ragged", "max_seqlen_q", 6, ValueError, "max_seqlen_q is 6, but a sequence has 7"),
    ("paged", 3, set_to((0, 2), 5), ValueError, r"page_table\[0, 2\] is 5; the cache has 5"),
    ("paged", 3, set_to((0, 0), 2**32), ValueError, r"page_table\[0, 0\]"),
    ("paged", 4, set_to(0, 25), ValueError, r"kv_lens\[0\] is 25"),
    ("paged", 4, set_to(1, -1), ValueError, r"kv_lens\[1\] is -1"),
    ("paged", 4, lambda x: x[:2], ValueError, "a row for each"),
    ("paged", 2, lambda x: x[:4], ValueError, "'v_cache' has shape"),
    ("latent", "v_dim", 600, ValueError, "v_dim is 600"),
    ("scan", 1, torch.Tensor.float, TypeError, "'dt' is f32; it must be f16"),
    ("scan", 4, lambda c: c.transpose(0, 1), ValueError, "C has shape"),
    ("scan", "initial_state", torch.Tensor.half, TypeError, "'initial_state' is f16"),
    ("step", 5, lambda x: x[:1], ValueError, "'state' has shape"),
]


@pytest.mark.parametrize(("example", "where", "new", "error", "cause"), BAD)
def test_bad_argument(example, where, new, error, cause):
    function, arguments, keywords = examples()[example]
    out = getattr(formulas, function)(*arguments, **keywords)[0].half()
    holder = keywords if isinstance(where, str) else arguments
    holder[where] = new(holder[where]) if callable(new) else new
    with pytest.raises(error, match=cause):
        getattr(hr, f"assert_{function}")(out, *arguments, **keywords)
    with hr.simulate("8.0") as sim, pytest.raises(error, match=cause):
        getattr(hr, function)(*moved(arguments), **moved(keywords))
    assert not sim.launches


@pytest.mark.parametrize(
    ("cc", "dim", "dtype", "cause"),
    [
        ("9.0", 12, torch.float16, "prefill_mma cannot run this: head_dim is 12"),
        ("7.5", 16, torch.bfloat16, "bf16 needs .* 8.0; this is 7.5"),
    ],
)
def test_what_no_kernel_takes(cc, dim, dtype, cause):
    with hr.simulate(cc), pytest.raises(ValueError, match=cause):
        hr.attention(*moved([randn(1, 1, 4, dim, dtype=dtype)] * 3))


def test_cpu_tensors_are_told_about_simulate():
    q = randn(1, 1, 4, 8)
    with pytest.raises(ValueError, match="q is on cpu.*headroom_gpu.simulate"):
        hr.attention(q, q, q)
    with hr.simulate("8.0"):
        with pytest.raises(ValueError, match='q is on cpu.*device="cuda"'):
            hr.attention(q, q, q)
        with pytest.raises(ValueError, match="v is on cpu, but q is on cuda:0"):
            hr.attention(q.cuda(), q.cuda(), q)


def test_a_number_may_be_a_tensor():
    _, arguments, keywords = examples()["ragged"]
    with hr.simulate("8.0"):
        arguments, keywords = moved([arguments, keywords])
        keywords |= {"max_seqlen_q": arguments[3].diff().max(), "scale": torch.tensor(0.5)}
        out = hr.prefill(*arguments, **keywords)
        hr.assert_prefill(out, *arguments, **keywords)
        hr.assert_prefill(out, *arguments, **keywords | {"scale": 0.5})
