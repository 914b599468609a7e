"""A captured call replays as what it was, or gives no verdict."""

import json
import math
import struct
import subprocess
import sys
import threading

import pytest
import torch
from ops_formulas import moved, randn
from torch.nn.functional import scaled_dot_product_attention as sdpa

import headroom_gpu as hr


def replay(seen, folder):
    """The exit code, and what the reference says of each file's own output."""
    report = folder / "report.json"
    command = ["headroom_gpu", "replay", *seen.files, "--device", "sim:8.0", "--json", report]
    done = subprocess.run([sys.executable, "-m", *command], capture_output=True, text=True)
    assert done.returncode != 2, done.stderr
    return done.returncode, json.loads(report.read_text())["files"]


def header(path):
    data = path.read_bytes()
    return json.loads(data[8 : 8 + struct.unpack_from("<Q", data)[0]])


def qkv(queries=12, keys=12, dtype=torch.float16):
    torch.manual_seed(0)
    return [randn(2, 2, length, 16, dtype=dtype) for length in (queries, keys, keys)]


def additive(mask, hidden):
    return torch.zeros(mask.shape, dtype=torch.float16).masked_fill(~mask, hidden)


AT = torch.arange(12)
CAUSAL = AT[:, None] >= AT
WINDOW = CAUSAL & (AT[:, None] - AT < 4)
RIGHT = (AT < torch.tensor([[12], [7]]))[:, None, None]
LEFT = RIGHT.flip(-1)

# The inputs, the keywords, and how many files they take.
TRANSLATED = {
    "plain": (qkv(5), {}, 1),
    "causal": (qkv(), dict(is_causal=True, scale=0.7), 1),
    "top_left_short": (qkv(5), dict(is_causal=True), 1),
    "top_left_long": (qkv(12, 5), dict(is_causal=True), 2),
    "one_query": (qkv(1), dict(is_causal=True), 1),
    "bottom_right": (qkv(5), dict(attn_mask=CAUSAL[7:]), 1),
    "gqa": ([randn(2, 6, 12, 16), *qkv()[1:]], dict(enable_gqa=True), 1),
    "f32": (qkv(dtype=torch.float32), dict(is_causal=True), 1),
    "bf16": (qkv(dtype=torch.bfloat16), {}, 1),
    "window": (qkv(), dict(attn_mask=additive(WINDOW, -math.inf)), 1),
    "padding": (qkv(), dict(attn_mask=additive(RIGHT, -10000)), 1),
    "holes": (qkv(), dict(attn_mask=(AT % 3 > 0)[None]), 1),
    "left_padded": (qkv(), dict(attn_mask=CAUSAL & LEFT), 1),
    "right_padded": (qkv(), dict(attn_mask=additive(CAUSAL & RIGHT, -65504)), 2),
    "padded_window": (qkv(), dict(attn_mask=WINDOW & RIGHT), 1),
    "packed": (qkv(), dict(attn_mask=CAUSAL & (AT[:, None] // 5 == AT // 5)), 1),
    "two_axes": ([x[0, 0] for x in qkv()], dict(attn_mask=CAUSAL), 1),
    "three_axes": ([x[:, 0] for x in qkv()], dict(attn_mask=RIGHT[:, 0]), 1),
    "five_axes": ([torch.stack([x, -x, 2 * x]) for x in qkv()], dict(attn_mask=RIGHT), 1),
    "broadcast": ([qkv()[0], qkv()[1][:1], qkv()[2][:, :1]], {}, 1),
}
UNTRANSLATED = {
    "dropout_p is 0.5": dict(dropout_p=0.5),
    "adds a bias": dict(attn_mask=additive(CAUSAL, -20)),
    "hides a whole row": dict(attn_mask=additive(CAUSAL & LEFT, -65504)),
    "between heads": dict(attn_mask=torch.stack([CAUSAL, WINDOW])),
    "hides keys between": dict(attn_mask=WINDOW | (AT == 0)),
    "none of causal": dict(attn_mask=CAUSAL.T),
    "scale": dict(scale=-1.0),
}


def test_translated_calls_replay_with_their_own_outputs(tmp_path):
    with hr.capture(tmp_path) as seen:
        for name, (inputs, keywords, count) in TRANSLATED.items():
            before = len(seen.files)
            sdpa(*inputs, **keywords)
            saved = [header(path)["out"]["shape"] for path in seen.files[before:]]
            assert len(saved) == count, name
            assert sum(map(math.prod, saved)) == inputs[0].numel(), name
    code, files = replay(seen, tmp_path)
    assert [each["expected"]["status"] for each in files] == ["pass"] * len(seen.files)
    assert (code, seen.calls, seen.untranslated) == (0, len(TRANSLATED), {})
    assert seen.nbytes == sum(path.stat().st_size for path in seen.files)


def test_other_calls_give_no_verdict(tmp_path):
    with pytest.warns(UserWarning, match="no verdict on 7"), hr.capture(tmp_path) as seen:
        for keywords in UNTRANSLATED.values():
            sdpa(*qkv(), **keywords)
    code, files = replay(seen, tmp_path)
    assert code == 3
    for cause, file, reason in zip(UNTRANSLATED, files, seen.untranslated.values(), strict=True):
        assert cause in reason
        assert cause in str(file["not_understood"])


def test_random_masks_are_translated_exactly_or_refused():
    from headroom_gpu.ops.capturing import masks

    torch.manual_seed(0)
    at, translated = torch.arange(7), 0
    for _ in range(300):
        first, end = (torch.randint(0, 2, (2, 6, 1)).cumsum(1) + lead for lead in (0, 1))
        visible = (first <= at) & (at < end) & (torch.rand(2, 1, 7) < 0.9)
        visible ^= torch.rand(visible.shape) < 0.01
        try:
            problems = masks.translate(visible, None, 2, 6, 7)
        except masks.Untranslatable:
            continue
        translated += 1
        rebuilt, covered = torch.zeros_like(visible), []
        for sequences, causal, window in problems:
            for batch, queries, keys in sequences:
                for query in queries:
                    stop = max(len(keys) - (queries[-1] - query), 0) if causal else len(keys)
                    rebuilt[batch, query, keys[max(stop - window, 0) if window else 0 : stop]] = (
                        True
                    )
                    covered.append((batch, query))
        assert torch.equal(rebuilt, visible)
        assert len(covered) == len(set(covered)) == 12
    assert translated > 150


@pytest.mark.filterwarnings("ignore:.*nested tensors")
@pytest.mark.parametrize("mode", ["training", "fused", "nested"])
def test_a_models_results_are_unchanged(tmp_path, mode):
    layer = torch.nn.TransformerEncoderLayer(32, 2, 16, dropout=0, batch_first=True)
    model = torch.nn.TransformerEncoder(layer, 2, enable_nested_tensor=mode == "nested")
    model.train(mode == "training")
    x = torch.randn(2, 12, 32, requires_grad=mode == "training")

    def results():
        with torch.inference_mode(mode != "training"):
            out = model(x, src_key_padding_mask=~RIGHT[:, 0, 0])
        return [out, *(torch.autograd.grad(out.square().sum(), x) if x.requires_grad else ())]

    plain = results()
    with hr.capture(tmp_path) as seen:
        captured = results()
    torch.testing.assert_close(captured, plain, rtol=0, atol=0)
    torch.testing.assert_close(results(), plain, rtol=0, atol=0)
    assert seen.calls == (4 if mode == "nested" else 2)
    assert sum(header(path)["k"]["shape"][0] for path in seen.files) == 2 * (12 + 7)
    assert replay(seen, tmp_path)[0] == 0


def test_threads_modes_and_transforms_are_seen(tmp_path):
    compiled = torch.compile(lambda *x: sdpa(*x, is_causal=True), backend="aot_eager")
    with hr.capture(tmp_path) as seen:
        thread = threading.Thread(target=sdpa, args=qkv())
        thread.start()
        thread.join()
        with torch.inference_mode():
            sdpa(*qkv())
        with torch.autocast("cpu", torch.bfloat16):
            sdpa(*qkv(dtype=torch.float32), attn_mask=CAUSAL)
        compiled(*qkv())
        torch.func.grad(lambda *x: sdpa(*x).sum())(*qkv())
    assert (seen.calls, replay(seen, tmp_path)[0]) == (5, 0)
    assert header(seen.files[2])["q"]["dtype"] == "BF16"


def test_a_gpus_inner_kernel_leaves_no_pass(tmp_path):
    """`causal_lower_right` calls it in place of the dispatcher's scaled_dot_product_attention."""
    inner = torch.ops.aten._efficient_attention_forward
    with torch.library._scoped_library("aten", "IMPL") as library:
        library.impl(inner.default, lambda q, *others, **keywords: (q, q, q, q, 0, 0), "CPU")
        with pytest.warns(UserWarning, match="no verdict on 1"), hr.capture(tmp_path) as seen:
            sdpa(*qkv())
            inner(*qkv(), None, None, None, None, None, 0.0, 2)
    assert "_efficient_attention_forward" in seen.untranslated[seen.files[1]]
    assert replay(seen, tmp_path)[0] == 3


def test_on_the_simulator(tmp_path):
    with hr.simulate("8.0"), hr.capture(tmp_path) as seen:
        assert sdpa(*moved(qkv()), attn_mask=(CAUSAL & LEFT).cuda()).is_cuda
        with torch.inference_mode():
            assert sdpa(*moved([x[0] for x in qkv()])).is_cuda
    assert (seen.calls, replay(seen, tmp_path)[0]) == (2, 0)


def test_calls_past_max_bytes_leave_no_pass(tmp_path):
    with pytest.warns(UserWarning, match="left out 3 of 5"):
        with hr.capture(tmp_path, max_bytes=15_000) as seen:
            for _ in range(5):
                sdpa(*qkv())
    assert seen.nbytes < 15_000
    assert (len(seen.files), replay(seen, tmp_path)[0]) == (3, 3)


def test_earlier_files_are_kept_and_an_error_ends_the_capture(tmp_path):
    with pytest.raises(KeyError), hr.capture(tmp_path) as seen:
        sdpa(*qkv())
        with pytest.raises(RuntimeError, match="already running"), hr.capture(tmp_path / "inner"):
            pass
        raise KeyError
    with pytest.raises(FileExistsError, match="already holds"), hr.capture(tmp_path):
        pass
    sdpa(*qkv())
    assert list(tmp_path.iterdir()) == seen.files == [tmp_path / "00000.safetensors"]
    with pytest.warns(UserWarning, match="saw no call"), hr.capture(tmp_path / "next"):
        pass
