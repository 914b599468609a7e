"""The op ssd_backward and its kernel, through `replay`, `run` and `plan`."""

import math
import random

from tests import tensor_file
from tests.cli import CliTest
from tests.tensor_file import Tensor

METADATA = {"op": "ssd_backward", "dt_softplus": "false"}


def filled(dtype, shape, value):
    return Tensor.of(dtype, shape, [value] * math.prod(shape))


def steady(length, *, x=1, b=1, c=1, dout=1, dt=1, a=-1):
    """One head of 16 x 16, in which every token is the same."""
    wide = {"x": x, "B": b, "C": c, "dout": dout}
    return {name: filled("F16", [1, length, 1, 16], value) for name, value in wide.items()} | {
        "dt": filled("F16", [1, length, 1], dt),
        "A": filled("F32", [1], a),
    }


def noisy(length, **sizes):
    """The same, with normal values of these sizes."""
    draw = random.Random(length)
    return {
        name: Tensor.of(
            "F16", [1, length, 1, 16], [draw.gauss(0, size) for _ in range(16 * length)]
        )
        for name, size in ({"x": 1, "B": 1, "C": 1, "dout": 1} | sizes).items()
    }


class ReplayedTest(CliTest):
    def attempt(self, tensors, exits):
        self.write("case.safetensors", tensor_file.encode(tensors, METADATA))
        arguments = ["--device", "sim:8.0", "--pedantic", "--out", "out.safetensors"]
        return self.headroom("replay", "case.safetensors", *arguments, exits=exits)

    def replay(self, tensors):
        """The gradients, which the float64 reference has passed."""
        self.attempt(tensors, 0)
        return tensor_file.read(self.folder / "out.safetensors")

    def test_gradients_whose_values_are_known(self):
        """The state is 2 and then 3, and its gradient 0.375 and then 0.25."""
        tensors = steady(2, x=2, c=0.25, a=-math.log(2)) | {"D": filled("F32", [1], 3)}
        e = 0.5 * 256 * 0.25 * 2
        expected = {
            "dx": [9] * 16 + [7] * 16,
            "dB": [12] * 16 + [8] * 16,
            "dC": [32] * 16 + [48] * 16,
            "ddt": [192, 128 - math.log(2) * e],
            "dA": [e],
            "dD": [64],
        }
        written = self.replay(tensors)
        self.assertEqual(written.keys(), expected.keys())
        for name, values in expected.items():
            right = Tensor.of("F32", [len(values)], values)
            self.assertLess(tensor_file.relative_error(written[name], right), 2**-10, name)

    def test_an_empty_sequence_passes_its_gradient_through(self):
        states = {
            name: filled("F32", [1, 1, 16, 16], 0.1) for name in ("initial_state", "dfinal_state")
        }
        written = self.replay(steady(0) | states)
        self.assertEqual(written["dinitial_state"], states["dfinal_state"])
        self.assertEqual(list(written["dA"].values()), [0])

    def test_what_lies_between_inputs_and_gradients_may_leave_the_range_of_f16(self):
        cases = {
            "the state": ({"dt": 4}, {"x": 3000, "B": 30, "C": 0.01, "dout": 0.001}),
            "its gradient": ({"dt": 0.01}, {"x": 0.001, "B": 0.01, "C": 30, "dout": 3000}),
            "dy . x": ({"dt": 1}, {"x": 300, "B": 0.001, "C": 0.001, "dout": 300}),
            "C . B": ({"dt": 1}, {"x": 0.001, "B": 300, "C": 300, "dout": 0.001}),
        }
        for name, (steps, sizes) in cases.items():
            with self.subTest(name):
                self.replay(steady(150, a=-0.01, **steps) | noisy(150, **sizes))

    def test_a_gradient_past_the_range_of_f16_gives_no_verdict(self):
        done = self.attempt(steady(2, dout=8192), 3)
        self.assertIn("too large for the output's dtype", done.stdout)

    def test_small_steps_after_vast_ones(self):
        tensors = steady(32, a=-16) | noisy(32, x=0.01, dout=0.01)
        self.replay(tensors | {"dt": Tensor.of("F16", [1, 32, 1], [6000] * 24 + [0.01] * 8)})

    def test_a_wrong_expectation_fails(self):
        done = self.attempt(steady(2) | {"dA": filled("F32", [1], 90)}, 1)
        self.assertIn("dA: expected 90, actual 94.1771 at the worst row: head 0", done.stdout)

    def test_bad_files_are_refused_with_the_cause(self):
        good = steady(3)
        cases = {
            "no tensor 'dout'": {name: each for name, each in good.items() if name != "dout"},
            "'dout' has shape [1, 2, 1, 16]": good | {"dout": steady(2)["dout"]},
            "'dfinal_state' is F16": good | {"dfinal_state": filled("F16", [1, 1, 16, 16], 1)},
        }
        for message, tensors in cases.items():
            with self.subTest(message):
                self.assertIn(message, self.attempt(tensors, 2).stderr)


class KernelTest(CliTest):
    def rows_of(self, command, case, device="sim:8.0"):
        return self.rows(command, "op=ssd_backward", *case.split(), "--device", device)

    def test_shared_memory_is_the_same_at_any_size_and_nothing_spills(self):
        rows = self.rows_of("plan", "head_dim=8,512,4096 state_dim=8,256 dtype=f16", "sim:all")
        self.assertEqual({row["status"] for row in rows}, {"planned"})
        self.assertEqual({row["resources"]["spill_bytes"] for row in rows}, {0})
        sizes = {(row["cc"], row["resources"]["shared_bytes"]) for row in rows}
        self.assertEqual(len(sizes), len({row["cc"] for row in rows}))

    def test_head_dim_512_runs_on_the_smallest_cards(self):
        rows = self.rows_of("run", "heads=1 head_dim=512 seq_len=70 z=true", "sim:7.5,sim:8.6")
        self.assertEqual([row["status"] for row in rows], ["pass"] * 2)
        self.assertEqual([row["counters"]["shared_bank_conflicts"] for row in rows], [0, 0])

    def test_the_plan_shows_a_workspace_of_about_one_state_for_each_chunk(self):
        case = "heads=80 state_dim=128 seq_len=8192"
        [row] = self.rows_of("plan", case)
        workspace = row["resources"]["workspace_bytes"]
        self.assertTrue(1 < workspace / (8192 // 64 * 80 * 64 * 128 * 4) < 1.2)
        done = self.headroom("plan", "op=ssd_backward", *case.split(), "--device", "sim:8.0")
        self.assertIn(f"{workspace} bytes of workspace", done.stdout)

    def test_ranks_that_share_a_group_sum_its_gradients(self):
        case = "heads=4 groups=1,2 tp=2,4 head_dim=16 state_dim=16 seq_len=20 z=true inputs=flat"
        self.assertEqual([row["status"] for row in self.rows_of("run", case)], ["pass"] * 4)
