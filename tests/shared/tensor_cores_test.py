"""The simulator gives the bits that real cards gave, through real instructions."""

from tests import tensor_file
from tests.cli import CliTest
from tests.shared.data import SHARED, read_table

FOLDER = SHARED / "tensor-cores"
INDEX = read_table("tensor-cores/index.tsv")
SIMULATED = [listed for listed in INDEX if listed["cc"] != "7.0"]
DEVICES = ",".join(sorted({f"sim:{listed['cc']}" for listed in SIMULATED}))


class TensorCoresTest(CliTest):
    def test_every_recording_of_a_simulated_architecture_matches(self):
        report = self.json("bits", "--recordings", FOLDER, "--device", DEVICES, exits=None)
        self.assertCountEqual(
            [
                (one["file"], one["accumulator"], one["instruction"].partition(".")[0])
                + (one["results"], one["differing"])
                for one in report["dot_products"]
            ],
            [
                (one["file"], one["accumulator"], one["instruction"], int(one["rows"]), 0)
                for one in SIMULATED
            ],
        )
        self.assertEqual(report["failed"] + report["not_run"], [])
        self.assertEqual(len(report["skipped"]), len(INDEX) - len(SIMULATED))

    def test_mma_and_wgmma_give_what_was_recorded_with_wmma(self):
        """They share its adders, and no such recording is longer than one block."""
        listed = [
            (one["file"], one["cc"], one["input"], one["accumulator"], instruction)
            for one in SIMULATED
            if one["instruction"] == "wmma"
            for instruction in (["mma", "wgmma"] if one["cc"] == "9.0" else ["mma"])
        ]
        for name in {row[0] for row in listed}:
            (self.folder / name).symlink_to(FOLDER / name)
        heading = ("file", "cc", "input", "accumulator", "instruction")
        self.write("index.tsv", "\n".join("\t".join(row) for row in [heading, *listed]))
        report = self.json("bits", "--recordings", ".", "--device", DEVICES)
        self.assertCountEqual(
            [
                (one["file"], one["instruction"].partition(".")[0], one["differing"])
                for one in report["dot_products"]
            ],
            [(row[0], row[-1], 0) for row in listed],
        )

    def test_a_spoiled_copy_is_reported(self):
        name, row = "h100_bf16.safetensors", 1234
        tensors = tensor_file.read(FOLDER / name)
        values = tensors["d_f32"].values()
        values[row] ^= 1
        tensors["d_f32"] = tensor_file.Tensor.of("U32", [len(values)], values)
        self.write(name, tensor_file.encode(tensors))
        lines = (FOLDER / "index.tsv").read_text().splitlines()
        self.write("index.tsv", "\n".join(x for x in lines if x.startswith(("file", name))))
        report = self.json("bits", "--recordings", ".", "--device", "sim:9.0", exits=1)
        (found,) = report["dot_products"]
        self.assertEqual(
            [(one["row"], int(one["bits"], 16)) for one in found["first"]], [(row, values[row] ^ 1)]
        )
