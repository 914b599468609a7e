"""The delta rule's ops and kernels, through `replay` and `run`."""

import math
import random

from tests import tensor_file
from tests.cli import CliTest
from tests.tensor_file import Tensor

WIDTH = 16
PER_TOKEN = ("q", "k", "v", "g", "beta")


def rows(dtype, values, width=WIDTH):
    """One head, from a row or one repeated number for each token."""
    wide = [row if isinstance(row, list) else [row] * width for row in values]
    return Tensor.of(dtype, [len(wide), 1, width], [x for row in wide for x in row])


def axis(index, size=1.0):
    return [size * (c == index) for c in range(WIDTH)]


def sequence(keys, values, *, g=0.0, beta=1.0, queries=None):
    count = len(keys)
    return {
        "q": rows("F16", queries or keys),
        "k": rows("F16", keys),
        "v": rows("F16", values),
        "g": Tensor.of("F32", [count, 1], g if isinstance(g, list) else [g] * count),
        "beta": Tensor.of("F16", [count, 1], [beta] * count),
        "cu_seqlens": Tensor.of("I32", [2], [0, count]),
    }


def noise(count, size=1.0, seed=0):
    draw = random.Random(seed)
    return [[size * draw.gauss(0, 1) for _ in range(WIDTH)] for _ in range(count)]


def state_of(values):
    return Tensor.of("F32", [1, 1, WIDTH, WIDTH], [x for row in values for x in row])


def for_each_channel(tensors):
    return tensors | {"g": rows("F32", list(tensors["g"].values()))}


def token_of(tensors, index):
    def cut(tensor):
        size = len(tensor.data) // tensor.shape[0]
        return Tensor(tensor.dtype, [1, *tensor.shape[1:]], tensor.data[index * size :][:size])

    return {name: cut(tensors[name]) for name in PER_TOKEN}


class ReplayedTest(CliTest):
    def attempt(self, tensors, exits, **metadata):
        metadata = {"op": "delta_scan", "qk_l2norm": "true", "scale": "1"} | metadata
        given = {key: value for key, value in metadata.items() if value is not None}
        self.write("case.safetensors", tensor_file.encode(tensors, given))
        arguments = ["--device", "sim:8.0", "--pedantic", "--out", "out.safetensors"]
        return self.headroom("replay", "case.safetensors", *arguments, exits=exits)

    def replay(self, tensors, **metadata):
        """The outputs, which the float64 reference has passed."""
        self.attempt(tensors, 0, **metadata)
        return tensor_file.read(self.folder / "out.safetensors")

    def test_a_scan_whose_answer_is_known(self):
        """Each token halves the state, and then goes half the way to its own value."""
        tensors = sequence([axis(0)] * 3, [8, 4, 16], g=-math.log(2), beta=0.5)
        for gated in (tensors, for_each_channel(tensors)):
            self.assertEqual(
                self.replay(gated, qk_l2norm="false")["out"], rows("F16", [4, 3, 8.75])
            )

    def test_a_repeated_key_recalls_its_latest_value(self):
        values = [float(t % 7) for t in range(100)]
        out = self.replay(sequence([axis(3)] * 100, values), qk_l2norm="false")["out"]
        self.assertEqual(out, rows("F16", values))

    def test_steps_equal_the_scan(self):
        tensors = sequence(noise(3), noise(3, seed=1), g=-0.25, beta=0.75)
        state = state_of(noise(WIDTH, seed=2))
        whole = self.replay(tensors | {"initial_state": state})["final_state"]
        for t in range(3):
            state = self.replay(token_of(tensors, t) | {"state": state}, op="delta_step")[
                "final_state"
            ]
        self.assertLess(tensor_file.relative_error(state, whole), 2**-9)

    def test_a_gate_of_minus_infinity_forgets_everything(self):
        gates = [-math.inf if t % 5 == 2 else -0.01 for t in range(40)]
        tensors = sequence(noise(40), noise(40, seed=1), g=gates)
        state = state_of(noise(WIDTH))
        for gated in (tensors, for_each_channel(tensors)):
            self.replay(gated | {"initial_state": state})
            self.replay(token_of(gated, 2) | {"state": state}, op="delta_step")

    def test_only_the_inputs_and_the_output_have_to_fit_f16(self):
        keys = noise(40)
        for name, tensors in {
            "updates": sequence([axis(0)] * 40, [6e4 * (-1) ** t for t in range(40)]),
            "state": sequence(keys, noise(40)) | {"initial_state": state_of(noise(WIDTH, 1e7))},
            "short keys": sequence(noise(40, 1e-4), noise(40, 1e4)),
            "long keys": sequence(noise(40, 1e4), noise(40, 1e-2)),
        }.items():
            for gated in (tensors, for_each_channel(tensors)):
                with self.subTest(name):
                    self.replay(gated, scale="0.001" if name == "state" else "1")

    def test_an_empty_sequence_keeps_its_state_exactly(self):
        state = Tensor.of("F32", [2, 1, WIDTH, WIDTH], [x for row in noise(2 * WIDTH) for x in row])
        tensors = sequence(noise(3), noise(3)) | {"cu_seqlens": Tensor.of("I32", [3], [0, 0, 3])}
        final = self.replay(tensors | {"initial_state": state})["final_state"]
        half = len(state.data) // 2
        self.assertEqual(final.data[:half], state.data[:half])
        self.assertNotEqual(final.data[half:], state.data[half:])

    def test_a_bad_file_is_refused_with_its_cause(self):
        good = sequence(noise(3), noise(3))
        for changes, metadata, cause in [
            ({}, {"qk_l2norm": None}, "must set qk_l2norm"),
            (sequence(noise(3), noise(3), g=[-1, -1, 0.5]), {}, "'g' holds 0.5"),
            ({"state": state_of(noise(WIDTH))}, {}, "'initial_state', not 'state'"),
            ({"cu_seqlens": Tensor.of("I32", [2], [0, 2])}, {}, "number of rows, 3"),
            ({"cu_seqlens": Tensor.of("I32", [4], [0, 2, 1, 3])}, {}, "falls at index 2"),
            ({"cu_seqlens": Tensor.of("F32", [2], [0, 3])}, {}, "must be i32"),
            ({"g": rows("F32", [0, 0, 0], 8)}, {}, "'g' has shape [3, 1, 8]"),
            ({"v": Tensor.of("F16", [3, WIDTH], [0] * 48)}, {}, "'v' has 2 dimensions"),
        ]:
            with self.subTest(cause):
                self.assertIn(cause, self.attempt(good | changes, 2, **metadata).stderr)

    def test_a_wrong_row_is_named(self):
        tensors = sequence([axis(0)] * 3, [1, 2, 3]) | {"out": rows("F32", [1, 2.1, 3])}
        done = self.attempt(tensors, 1)
        self.assertIn("sequence 0, head 0, token 1", done.stdout + done.stderr)


class RunTest(CliTest):
    def test_the_step_moves_little_more_than_the_state(self):
        shapes = ("head_dim=64,128,256", "v_dim=64,72,256", "channel_gate=false,true", "heads=1")
        for row in self.rows("run", "op=delta_step", *shapes, "--device", "sim:9.0"):
            sectors = row["case"]["head_dim"] * row["case"]["v_dim"] * 4 / 32
            for way in ("read", "write"):
                self.assertLess(
                    row["counters"][f"global_{way}_sectors"], 1.1 * sectors, row["name"]
                )

    def test_work_follows_the_real_lengths(self):
        shape = ("op=delta_scan", "heads=1", "head_dim=16", "batch=8", "ragged=false,true")
        even, ragged = self.rows("run", *shape, "--device", "sim:8.0")
        share = ragged["counters"]["tensor_flops"] / even["counters"]["tensor_flops"]
        self.assertLess(share, ragged["flops"] / even["flops"] + 16 / 128)

    def test_widths_that_the_kernels_lack_are_refused(self):
        for width in ("head_dim=264", "v_dim=12"):
            case = ("op=delta_scan,delta_step", width, "--device", "sim:9.0")
            for row in self.rows("plan", *case, exits=3):
                self.assertIn("must be a multiple of 8, at most 256", row["reason"])

    def test_key_heads_must_divide_the_heads(self):
        done = self.headroom("plan", "op=delta_step", "heads=4", "key_heads=3", exits=2)
        self.assertIn("key_heads=3 does not divide heads=4", done.stderr)

    def test_drawn_cases(self):
        drawn = ("--random", "40", "op=delta_scan,delta_step", "--device", "sim:8.0", "--pedantic")
        self.assertEqual({row["status"] for row in self.rows("run", *drawn)}, {"pass"})
