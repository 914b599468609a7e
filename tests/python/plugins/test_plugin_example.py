"""The Triton example passes, and bugs planted in it do not."""

import json

import pytest
import torch
from plugin_command import ON_8_0, ROOT, Run, headroom, place

EXAMPLE = ROOT / "examples/triton_plugin/attention.py"
CASE = ("op=prefill", "q_heads=2", "kv_heads=1", "q_len=20", "kv_len=40", "head_dim=16")
CASE += ("layout=spread",)

# Each is an edit of the example, and the outcome that it must have.
PLANTED = {
    "diagonal": ("keys[None, :] <= last_key", "keys[None, :] < last_key", "wrong"),
    "overrun": ("tl.log(total), live)", "tl.log(total))", "fault out-of-bounds"),
    "unwritten": (
        "tl.log(total), live)",
        "tl.log(total), live & (head > 0))",
        "fault uninitialized",
    ),
    "race": (
        "log(total), live)",
        "log(total), live); tl.store(lse + rows - head, top, live)",
        "fault race",
    ),
    "narrow": ("starts = rows.to(tl.int64)", "starts = rows", "fault out-of-bounds"),
}


def test_smoke_passes(tmp_path):
    chosen = ("--plugin", EXAMPLE, "--kernel", "triton_attention", "-j", "1")
    run = Run(tmp_path, "run", "smoke", "op=prefill", *chosen, "--device", "sim:9.0", exits=0)
    refused = {row["reason"] for row in run.rows if row["status"] != "pass"}
    assert refused == {"it has no window, softcap, ALiBi or sinks"}
    passed = [row for row in run.rows if row["status"] == "pass"]
    assert len(passed) > 30
    for row in passed:
        assert row["ptx_target"] == "sm_90a"
        assert row["counters"]["tensor_flops"] >= row["flops"]
        assert row["resources"]["registers"] > 0 < row["resources"]["shared_bytes"]
        assert row["kernel_hash"] and not row["reason"] and not row["hazards"]


def test_it_refuses_what_the_oldest_card_has_no_room_for(tmp_path):
    chosen = ("--plugin", EXAMPLE, "--kernel", "triton_attention", "--device", "sim:7.5")
    run = Run(tmp_path, "run", "op=prefill", "head_dim=256", "q_len=5", *chosen, exits=3)
    assert "at most 128 channels" in run["triton_attention"]["reason"]


@pytest.fixture(scope="module")
def planted(tmp_path_factory):
    folder = tmp_path_factory.mktemp("planted")
    plugins = ["--plugin", EXAMPLE, "--by-line", "--label", "old"]
    for name, (old, new, _) in PLANTED.items():
        source = EXAMPLE.read_text()
        assert source.count(old) == 1
        source = source.replace(old, new).replace("def triton_attention", f"def {name}")
        (folder / f"{name}.py").write_text(source)
        plugins += ["--plugin", f"{name}.py"]
    return folder, Run(folder, "run", *CASE, *plugins, *ON_8_0, exits=1)


@pytest.mark.parametrize("name", PLANTED)
def test_a_planted_bug_is_caught(planted, name):
    assert planted[1].outcome(name) == PLANTED[name][2]


def test_a_fault_names_the_kernels_line(planted):
    folder, run = planted
    line = place(folder / "overrun.py", "tl.log(total))").rpartition("/")[2]
    assert line in run["overrun"]["reason"]


def test_lines_add_up_and_the_gate_and_the_report_take_the_rows(planted):
    folder, run = planted
    (folder / "slower.py").write_text(EXAMPLE.read_text().replace("= 64, 32", "= 128, 32"))
    common = ("run", *CASE, *ON_8_0, "--kernel", "triton_attention")
    row = run["triton_attention"]
    counted = sum(line["counters"]["instructions"] for line in row["lines"])
    assert counted == row["counters"]["instructions"]
    assert any(line["file"].endswith("attention.py") for line in row["lines"] if line["file"])
    (new,) = Run(folder, *common, "--plugin", "slower.py", "--label", "new", exits=0).rows
    assert new["kernel_hash"] != row["kernel_hash"]
    done = headroom(folder, "gate", "--base", "old", "--head", "new", exits=1)
    assert "tensor_flops" in done.stdout
    headroom(folder, "report", "--out", "report", exits=0)
    assert "triton_attention" in (folder / "report/index.html").read_text()


def test_replay_on_two_architectures(tmp_path):
    torch.manual_seed(0)
    tensors = {name: (torch.randn(20, 2, 16).half(), "F16") for name in "qkv"}
    tensors |= {f"cu_seqlens_{name}": (torch.tensor([0, 20]).int(), "I32") for name in "qk"}
    header, data = {"__metadata__": {"op": "prefill", "causal": "true"}}, b""
    for name, (tensor, dtype) in tensors.items():
        offsets = [len(data), len(data) + tensor.nbytes]
        header[name] = {"dtype": dtype, "shape": tensor.shape, "data_offsets": offsets}
        data += bytes(tensor.untyped_storage())
    text = json.dumps(header).encode()
    (tmp_path / "case.safetensors").write_bytes(len(text).to_bytes(8, "little") + text + data)
    chosen = ("--plugin", EXAMPLE, "--kernel", "triton_attention", "--device", "sim:8.0,sim:9.0")
    run = Run(tmp_path, "replay", "case.safetensors", *chosen, exits=0)
    assert [(row["status"], row["ptx_target"]) for row in run.rows] == [
        ("pass", "sm_80"),
        ("pass", "sm_90a"),
    ]
