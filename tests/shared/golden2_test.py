"""The second set of golden vectors pass on every architecture that has their dtype, with no hazard,
and each output is within its own bound."""

from tests import tensor_file
from tests.cli import CliTest
from tests.shared.data import SHARED, read_table

OPS = [
    "paged_prefill",
    "sparse_mla",
    "delta_scan",
    "delta_step",
    "prefill_backward",
    "ssd_backward",
]


class SecondGoldenTest(CliTest):
    def check_outputs(self, path, row, bounds):
        choice = ("--device", row["device"], "--kernel", row["kernel"])
        self.headroom("replay", path, *choice, "--out", "out.safetensors")
        expected = tensor_file.read(path)
        outputs = tensor_file.read(self.folder / "out.safetensors")
        self.assertEqual(outputs.keys() - {"lse"}, bounds.keys())
        for name, actual in outputs.items():
            self.assertEqual(actual.shape, expected[name].shape, name)
        for name, bound in bounds.items():
            error = tensor_file.relative_error(outputs[name], expected[name])
            self.assertLessEqual(error, float(bound), (name, *choice))


def check(case):
    def test(self):
        path = SHARED / "golden-2" / case["file"]
        replayed = self.json("replay", path, "--device", "sim:all", "--pedantic")
        self.assertEqual(replayed["files"][0]["expected"]["status"], "pass")
        rows = replayed["results"]
        lacking = {"7.5"} if case["summary"].startswith("bf16") else set()
        self.assertEqual({row["cc"] for row in rows if row["status"] != "pass"}, lacking)
        bounds = dict(bound.split("=") for bound in case["outputs"].split(","))
        for row in rows:
            if row["status"] == "pass":
                self.check_outputs(path, row, bounds)

    return test


for listed in read_table("golden-2/index.tsv"):
    if listed["op"] in OPS:
        setattr(SecondGoldenTest, f"test_{listed['file'].split('.')[0]}", check(listed))
