"""Simulated cards, as in --device sim:h100-sxm."""

from tests.cli import CliTest

TINY = ("op=prefill", "head_dim=64", "q_len=16", "q_heads=1")


class CardsTest(CliTest):
    def test_a_card_has_its_own_size_and_its_architectures_limits(self):
        listed = self.json("devices")
        cards = {card["device"]: card for card in listed["cards"]}
        card = cards["sim:h100-pcie"]
        (hopper,) = [device for device in listed["devices"] if device["device"] == "sim:9.0"]
        own = {
            "device": "sim:h100-pcie",
            "name": "simulated NVIDIA H100 PCIe",
            "multiprocessors": 114,
            "memory_bytes": 81008 << 20,
        }
        self.assertEqual(card, hopper | own)
        self.assertEqual(cards["sim:orin"]["cc"], "8.7")

    def test_every_architecture_is_listed_and_all_means_those_with_machine_code(self):
        listed = [device["cc"] for device in self.json("devices")["devices"]]
        own = [row["cc"] for row in self.rows("plan", *TINY, "--device", "sim:all")]
        self.assertEqual(set(listed) - set(own), {"8.7", "10.3", "11.0", "12.1"})

    def test_every_card_plans(self):
        cards = [(card["device"], card["cc"]) for card in self.json("devices")["cards"]]
        rows = self.rows("plan", *TINY, "--device", ",".join(name.upper() for name, _ in cards))
        self.assertEqual({(row["device"], row["cc"]) for row in rows}, set(cards))
        self.assertEqual({row["status"] for row in rows}, {"planned"})

    def test_rows_are_kept_apart_from_the_architectures(self):
        rows = self.rows("run", *TINY, "--device", "sim:rtx-pro-6000,sim:12.0,sim:rtx-5090")
        self.assertEqual([(row["status"], row["simulated"]) for row in rows], [("pass", True)] * 3)
        self.assertEqual(len({row["device_name"] for row in rows}), 3)
        self.assertIn("--device sim:rtx-pro-6000", rows[0]["reproducer"])

    def test_a_sweep_for_larger_cards_is_left_out(self):
        sweep = "  - op: prefill\n    head_dim: {}\n"
        self.write(
            "s.yaml", f"sweeps:\n{sweep.format(64)}{sweep.format(128)}    gpu_memory_gb: 44\n"
        )
        for device, count in [("sim:t4", 1), ("sim:7.5", 2), ("sim:h200", 2)]:
            rows = self.rows("plan", "s.yaml", "--device", device)
            self.assertEqual(len({row["key"] for row in rows}), count)

    def test_an_unknown_card_is_refused(self):
        refusal = self.headroom("plan", *TINY, "--device", "sim:h100-smx", exits=2).stderr
        self.assertIn("unknown card 'h100-smx'; did you mean 'h100-sxm'?", refusal)

    def test_a_part_of_a_name_suggests_that_card_and_not_another(self):
        for typed, meant in [
            ("A100", "'a100-40' or 'a100-80'"),
            ("l40", "'l40s'"),
            ("4090", "'rtx-4090'"),
        ]:
            refusal = self.headroom("plan", *TINY, "--device", f"sim:{typed}", exits=2).stderr
            self.assertIn(f"unknown card '{typed}'; did you mean {meant}?", refusal)

    def test_the_columns_of_a_plan_line_up(self):
        text = self.headroom("plan", *TINY, "--device", "sim:t4,sim:rtx-pro-6000").stdout
        heading, *rows = [line for line in text.splitlines() if line.startswith("  ")]
        self.assertEqual([row.index("prefill_mma") for row in rows], [heading.index("kernel")] * 2)
