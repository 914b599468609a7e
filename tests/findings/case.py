"""The same kernels under `exec`, `run`, `replay` and `launch`."""

import json
import shlex

from tests import tensor_file
from tests.cli import ROOT, CliTest
from tests.tensor_file import Tensor

HERE = ROOT / "tests/findings"
DEVICE = ("--device", "sim:8.0")
SMALL = ("op=prefill", "q_len=5", "kv_len=9")

PTX = """\
.version 8.0
.target sm_80
.address_size 64
.visible .entry _Z6kernelILi4EEvPi(.param .u64 data) {{
  .reg .b64 %data, %own; .reg .b32 %t, %b, %r<4>; .reg .pred %p;
  .shared .align 4 .b32 _ZZ6kernelILi4EEvPiE4tile[1024];
  ld.param.u64 %data, [data]; mov.u32 %t, %tid.x; mov.u32 %b, %ctaid.x;
  mov.u32 %r0, _ZZ6kernelILi4EEvPiE4tile;
{}
  ret;
}}
"""
FIRST_PTX_LINE = 9


def line_of(name):
    lines = (HERE / "kernels.cuh").read_text().splitlines()
    return next(n for n, line in enumerate(lines, 1) if line.endswith(f"// line: {name}"))


def program(*words, options=()):
    return "exec", *DEVICE, *options, "--", HERE / "program", *words


def plugin(kernel):
    return *DEVICE, "--plugin", HERE / "plugin.so", "--kernel", kernel


class FindingsTest(CliTest):
    def both(self, *arguments, exits=0):
        """The rows, and the standard error."""
        done = self.headroom(arguments[0], "--json", "-", *arguments[1:], exits=exits)
        return json.loads(done.stdout)["results"], done.stderr

    def follow(self, reproducer, exits):
        return self.both(*shlex.split(reproducer)[1:], exits=exits)[0]

    def replay(self, kernel):
        ones = Tensor.of("F16", [2, 1, 64], [1] * 128)
        lengths = Tensor.of("I32", [2], [0, 2])
        tensors = dict.fromkeys("qkv", ones) | {"cu_seqlens_q": lengths, "cu_seqlens_k": lengths}
        path = self.write("case.safetensors", tensor_file.encode(tensors, {"op": "prefill"}))
        return "replay", path, *plugin(kernel)

    def launch(self, *body, blocks=1, threads=64, data=None, **more):
        self.write("kernel.ptx", PTX.format("\n".join(body)))
        data = data or Tensor.of("I32", [1], [0])
        self.write("tensors.safetensors", tensor_file.encode({"data": data}))
        launch = {
            "module": "kernel.ptx",
            "entry": "_Z6kernelILi4EEvPi",
            "tensors": "tensors.safetensors",
            "cc": "8.0",
            "grid": [blocks],
            "block": [threads],
            "args": [{"tensor": "data"}],
        }
        return "launch", self.write("launch.json", json.dumps(launch | more))

    def commands(self, word, *body):
        """For each command, a function from options to its arguments."""
        return {
            "exec": lambda *options: program(word, word, options=options),
            "run": lambda *options: ("run", *SMALL, "q_heads=1,2", *plugin(word), *options),
            "replay": lambda *options: (*self.replay(word), *options),
            "launch": lambda *options: (*self.launch(*body), *options),
        }
