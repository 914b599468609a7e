"""Writes each fuzzer's starting inputs into a folder of its name, under the folder given."""

import json
import sys
from pathlib import Path

from tests import (
    import_test,
    launch_test,
    made_up,
    replay_test,
    suite_test,
    tensor_file,
)
from tests import import_tools_test as tools
from tests.model.planning import PLAIN

TENSOR_MAP = {"tensor": "data", "dims": [4, 1], "strides": [16], "box": [4, 1], "swizzle": 0}
HYBRID = {
    "sliding_window": 4,
    "layer_types": ["full"],
    "kv_lora_rank": 8,
    "qk_nope_head_dim": 8,
    "rope_scaling": {"factor": 2},
    "mamba_d_state": 4,
    "mamba_n_heads": 2,
}
SEEDS = {
    "ptx": [launch_test.SCALE.encode()],
    "suite": [suite_test.EXAMPLE.encode(), Path("suites/smoke.yaml").read_bytes()],
    "safetensors": [
        tensor_file.encode(replay_test.prefill(), {"op": "prefill", "window": "2"}),
        tensor_file.encode(replay_test.decode(), {"op": "decode", "k_scale": "2"}),
    ],
    "import": [
        b'name,time_us,case,samples_us,run.label\n"a ""b""",1.5,{},"[1,2]",\'=x\n',
        b"accepted:\n- {metric: time, name: 'a*', percent: 5%, reason: why}\nthresholds: []\n",
        "\n".join(map(json.dumps, [made_up.simulated(), made_up.timed(run={"uid": "a"})])).encode(),
        json.dumps(
            {"benchmarks": [import_test.repetition("a", 1), import_test.aggregate("a", "mean", 1)]}
        ).encode(),
        json.dumps(
            import_test.nvbench(import_test.nvbench_state(0, "T=U8", cold_time_gpu_mean=1))
        ).encode(),
        tools.pytest_document(tools.STATS | {"data": [1, 2]}).encode(),
        tools.as_lines([tools.LLAMA, tools.LLAMA | {"samples_ns": [1], "x": 1}]).encode(),
        tools.as_sql([tools.LLAMA]).encode(),
        tools.LLAMA_TABLE.encode(),
        (
            "sep=,\n" + tools.as_csv([tools.CUDNN_OLD, tools.CUDNN_OLD | {"success": False}])
        ).encode(),
    ],
    "json": [
        json.dumps(document).encode()
        for document in (
            launch_test.LAUNCH,
            launch_test.LAUNCH
            | {"args": [{"tensor_map": TENSOR_MAP}, {"i32": -1}, {"null": True}]},
            {"text_config": PLAIN | HYBRID},
        )
    ],
}

for name, inputs in SEEDS.items():
    folder = Path(sys.argv[1], name)
    folder.mkdir(parents=True, exist_ok=True)
    for index, content in enumerate(inputs):
        (folder / f"seed{index}").write_bytes(content)
