"""Every code of an fp8 cache in every kernel that reads one, and paged_prefill's refusals."""

import pytest
import torch
from ops_formulas import examples, moved

import headroom_gpu as hr


def attend(function, keys, values, dtype, cache):
    """Four sequences of one key each. The next slot of each page is NaN, and past the length."""
    k, v = (
        torch.stack([codes, torch.full_like(codes, 0xFF)], 1)[:, :, None].view(cache).cuda()
        for codes in (keys, values)
    )
    q = torch.ones(4, 1, 1, 64).to(dtype).cuda()
    table, lens = torch.arange(4)[:, None], torch.ones(4).int()
    if function == "decode":
        out = hr.decode(q, k, v, table, lens)
    elif function == "paged_prefill":
        out = hr.paged_prefill(q[:, 0], k, v, table, lens, torch.arange(5))
    elif function == "mla_decode":
        out = hr.mla_decode(q, k[:, :, 0], table, lens, v_dim=64)
    else:
        out = hr.sparse_mla(q[:, 0], k[:, :, 0], 2 * table, v_dim=64)
    return out.cpu().float().view(4, 64)


CACHES = [torch.float8_e4m3fn, torch.float8_e5m2]
DTYPES = [torch.float16, torch.bfloat16]
READERS = [("decode", "8.0"), ("paged_prefill", "8.0"), ("paged_prefill", "9.0")]


@pytest.mark.parametrize("cache", CACHES)
@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize(("function", "cc"), READERS)
def test_every_value_is_read_exactly(function, cc, dtype, cache):
    codes = torch.arange(256).byte().view(4, 64)
    exact = codes.view(cache).float()
    exact = exact.where(exact.isfinite(), torch.nan)
    with hr.simulate(cc, pedantic=True):
        out = attend(function, torch.zeros_like(codes), codes, dtype, cache)
    torch.testing.assert_close(out, exact, rtol=0, atol=0, equal_nan=True)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize(
    ("function", "cc"), [*READERS, ("mla_decode", "8.0"), ("sparse_mla", "8.0")]
)
def test_a_nan_in_a_key_spoils_its_sequence_alone(function, cc, dtype):
    keys = torch.zeros(4, 64).byte()
    keys[1, 5], keys[2, 62] = 0x7F, 0xFF
    with hr.simulate(cc, pedantic=True):
        out = attend(function, keys, torch.zeros_like(keys), dtype, torch.float8_e4m3fn)
    assert out.isnan().sum(1).tolist() == [0, 64, 64, 0]


@pytest.mark.parametrize(
    ("keywords", "error", "why"),
    [
        ({"tree_mask": torch.ones(12, 11)}, TypeError, "torch.bool or torch.uint8"),
        ({"tree_mask": torch.ones(12, 10).bool()}, ValueError, "width of tree_mask is 10"),
        ({"tree_mask": torch.ones(11, 11).bool()}, ValueError, "12 rows"),
        ({"max_seqlen_q": 5}, ValueError, "max_seqlen_q is 5"),
        ({"chunk": 4, "window": 4}, ValueError, "exclude one another"),
    ],
)
def test_paged_prefill_refuses(keywords, error, why):
    with hr.simulate("8.0"), pytest.raises(error, match=why):
        hr.paged_prefill(*moved(examples()["mixed"][1]), **moved(keywords))
