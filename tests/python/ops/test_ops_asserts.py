"""The asserts pass an independent float64 result, and nothing that is wrong or unjudged."""

import math
import subprocess
import sys

import ops_formulas as formulas
import pytest
import torch
import torch.nn.functional as F
from ops_formulas import EXAMPLES, examples, moved, randn, second_output

import headroom_gpu as hr


def solved(example):
    """The assert with the example's inputs, as a function of the outputs; and right outputs."""
    function, arguments, keywords = examples()[example]
    out, second = getattr(formulas, function)(*arguments, **keywords)

    def check(out, second=None, **more):
        more[second_output(function)] = second
        return getattr(hr, f"assert_{function}")(out, *arguments, **keywords, **more)

    return check, out.to(arguments[0].dtype).contiguous(), second.float().contiguous()


@pytest.mark.parametrize("example", EXAMPLES)
def test_right_outputs_pass(example):
    check, out, second = solved(example)
    assert 0 < check(out) <= check(out, second) < 0.6


@pytest.mark.parametrize("example", EXAMPLES)
@pytest.mark.parametrize("error", [1.0, math.nan, math.inf])
def test_one_wrong_element_fails(example, error):
    check, out, second = solved(example)
    for index in (0, -1):
        wrong = out.clone()
        wrong.view(-1)[index] += error
        with pytest.raises(AssertionError, match="out is .* where float64 gives"):
            check(wrong)
    second.view(-1)[0] += error
    with pytest.raises(AssertionError, match="(lse|final_state) is"):
        check(out, second)


@pytest.mark.parametrize("example", EXAMPLES)
def test_wrong_shapes_dtypes_and_keywords_fail(example):
    check, out, second = solved(example)
    for outputs, cause in [
        ((out[:1],), "out has shape"),
        ((out.float(),), "out is torch.float32"),
        ((out, second[None]), "has shape"),
        ((out, second.half()), "is torch.float16, not torch.float32"),
    ]:
        with pytest.raises(AssertionError, match=cause):
            check(*outputs)
    with pytest.raises(TypeError, match="out must be a tensor"):
        check(None, second)
    with pytest.raises(TypeError, match="is_causal"):
        check(out, is_causal=True)
    with pytest.raises(hr.Unchecked, match="reference_flops is 100"):
        check(out, reference_flops=100)


@pytest.mark.parametrize(
    ("example", "index", "place"),
    [
        ("full", (1, 2, 7, 3), "channel 3 of the worst row: batch 1, head 2, position 7"),
        ("ragged", (9, 3, 5), "channel 5 of the worst row: batch 3, head 3, position 4"),
        ("paged", (1, 0, 2, 5), "channel 5 of the worst row: batch 1, head 2, position 0"),
        ("scan", (1, 30, 2, 5), "channel 5 of the worst row: batch 1, head 2, position 30"),
    ],
)
def test_the_worst_row_is_named(example, index, place):
    check, out, _ = solved(example)
    out[index] = 99
    with pytest.raises(AssertionError, match=f"out is 99 where.*{place}.*times the tolerance"):
        check(out)


def test_tolerance_scales_the_bound():
    check, out, _ = solved("full")
    with pytest.raises(AssertionError):
        check(out * 1.005)
    assert 0.2 < check(out * 1.005, tolerance=10) < 1
    for useless in (math.inf, math.nan, 0):
        with pytest.raises(ValueError, match="tolerance"):
            check(out, tolerance=useless)


def test_pytorchs_alignment_fails_with_a_hint():
    q, k, v = randn(1, 1, 4, 16), randn(1, 1, 9, 16), randn(1, 1, 9, 16)
    out = F.scaled_dot_product_attention(q, k, v, is_causal=True)
    with pytest.raises(AssertionError, match="top-left"):
        hr.assert_attention(out, q, k, v, causal=True)
    hr.assert_attention(out, q, k[:, :, :4], v[:, :, :4], causal=True)


def test_nan_inputs_give_no_verdict():
    q = randn(1, 1, 4, 16)
    out = F.scaled_dot_product_attention(q, q, q)
    k = q.clone()
    k[0, 0, 2, 0] = math.nan
    for result in (out, out * math.nan):
        with pytest.raises(hr.Unchecked, match="no answer"):
            hr.assert_attention(result, q, k, q)


def test_float32_has_no_tolerance():
    q = torch.randn(1, 1, 4, 16)
    with pytest.raises(TypeError, match="q is torch.float32"):
        hr.assert_attention(F.scaled_dot_product_attention(q, q, q), q, q, q)


def test_simulated_tensors_are_judged_and_unwritten_ones_fail():
    _, qkv, _ = examples()["full"]
    right = formulas.attention(*qkv)[0].half()
    with hr.simulate("8.0"):
        out = torch.empty(right.shape, dtype=right.dtype, device="cuda")
        out[0] = right[0].cuda()
        with pytest.raises(AssertionError, match=r"out\[1, 0, 0, 0\] was never written"):
            hr.assert_attention(out, *moved(qkv))
        out[1] = right[1].cuda()
        assert hr.assert_attention(out, *moved(qkv)) < 1
    assert hr.assert_attention(out, *qkv) < 1


def test_missing_pytorch_is_named():
    code = "import sys; sys.modules['torch'] = None; import headroom_gpu as hr; hr.attention()"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert "need PyTorch: pip install torch" in done.stderr
