"""Qualification against real cards: what nvidia-smi read from them, and their published speeds."""

import configparser
import re

from tests.cli import HEADROOM, ROOT
from tests.qualify_test import HOST_COPIES, SPEEDS, QualifyTest, having
from tests.shared.data import SHARED, read_table

READINGS = SHARED / "cards/nvidia-smi"
ARCHITECTURES = {"Turing": "7.5", "Ada Lovelace": "8.9", "Hopper": "9.0"}
REASON_BITS = {
    "Idle": 0x01,
    "Applications Clocks Setting": 0x02,
    "SW Power Cap": 0x04,
    "HW Slowdown": 0x08,
    "Sync Boost": 0x10,
    "SW Thermal Slowdown": 0x20,
    "HW Thermal Slowdown": 0x40,
    "HW Power Brake Slowdown": 0x80,
    "Display Clock Setting": 0x100,
}
# Each of the stand-in's items is the sum of the fields whose paths end so, times a factor.
ITEMS = {
    "width": ("Link Width/Current", 1),
    "max_width": ("Link Width/Max", 1),
    "generation": ("PCIe Generation/Current", 1),
    "max_generation": ("PCIe Generation/Max", 1),
    "replays": ("Replays Since Reset", 1),
    "mhz": ("Clocks/SM", 1),
    "celsius": ("GPU Current Temp", 1),
    "slowdown_celsius": ("GPU Slowdown (T.Limit )?Temp", 1),
    "power": ("GPU Power Readings/Instantaneous Power Draw", 1000),
    "power_limit": ("GPU Power Readings/(GPU Ceiling Power Limit/)?Current Power Limit", 1000),
    "default_power_limit": ("GPU Power Readings/(GPU Ceiling.*/)?Default Power Limit", 1000),
    "corrected": ("Volatile/.RAM Correctable", 1),
    "uncorrected": ("Volatile/.RAM Uncorrectable.*", 1),
    "rows": ("Remapped Rows(/.*orrectable Error)?", 1),
    "rows_pending": ("Remapped Rows(/Pending)?", 1),
    "rows_failed": ("Remapped Rows(/Remapping Failure Occurred)?", 1),
    "pages_pending": ("Pending Page Blacklist", 1),
    "mig": ("MIG Mode/Current", 1),
}
WORDS = {"No": 0, "Disabled": 0, "Yes": 1, "Enabled": 1}


def read_fields(path):
    """Each field of `nvidia-smi -q`, as its path of headings and its value."""
    fields, headings = [], []
    for line in path.read_text().splitlines():
        name, colon, value = line.partition(" : ")
        headings[(len(name) - len(name.lstrip())) // 4 :] = [name.strip()]
        if colon:
            fields.append(("/".join(headings), value.strip()))
    return fields


def find(fields, ending):
    return [value for path, value in fields if re.search(f"/{ending}$", path)]


def readings_of(fields):
    readings = {}
    for item, (ending, factor) in ITEMS.items():
        values = find(fields, ending)
        assert values, ending
        known = [WORDS.get(value, value) for value in values if value != "N/A"]
        numbers = [float(re.match(r"-?[\d.]+", str(value))[0]) for value in known]
        readings[item] = round(factor * sum(numbers)) if numbers else "N/A"
    readings["reasons"] = sum(
        bit
        for name, bit in REASON_BITS.items()
        if find(fields, f"Clocks Event Reasons/(HW Slowdown/)?{name}") == ["Active"]
    )
    readings["processes"] = sum("C" in kind for kind in find(fields, "Processes/.*Type"))
    return readings


def shipped_floors():
    profiles = configparser.ConfigParser(inline_comment_prefixes="#")
    profiles.read(ROOT.glob("profiles/*.ini"))
    floors = {}
    for heading in profiles.sections():
        for model in heading.split(" | "):
            for checks, value in profiles[heading].items():
                floors.setdefault(model, {}).update(dict.fromkeys(checks.split(", "), float(value)))
    return floors


class RealCardTest(QualifyTest):
    def qualify_as(self, fields, readings, exits):
        """The built-in profile holds, but for the speeds, which the stand-in makes up."""
        (name,) = find(fields, "Product Name")
        self.env["LD_LIBRARY_PATH"] = str(HEADROOM.parent.parent / "tests/standin/lib")
        self.write("profile.ini", f"[{name}]\n{', '.join(SPEEDS - HOST_COPIES)} = 0.01")
        self.configure(name=name, cards=ARCHITECTURES[find(fields, "Product Architecture")[0]])
        self.configure(**{f"nvml_{item}": value for item, value in readings.items()})
        (card,) = self.qualify("second_readings", exits=exits)
        return card

    def test_no_reading_fails_a_check(self):
        paths = sorted(READINGS.glob("*.txt"))
        self.assertGreaterEqual(len(paths), 8)
        for path in paths:
            with self.subTest(path.name):
                fields = read_fields(path)
                readings = readings_of(fields)
                shared = {"other_processes"} if readings["processes"] else set()
                card = self.qualify_as(fields, readings, exits=3 if shared else 0)
                self.assertEqual(having(card, "skipped"), shared)
                self.assertEqual(card["checks"]["temperature"]["figure"], readings["celsius"])
                self.assertEqual(card["checks"]["pcie_width"]["status"], "pass")

    def test_a_card_that_goes_from_idle_to_load_passes(self):
        for name in ("h100-sxm", "h200", "rtx-4080-super"):
            with self.subTest(name):
                fields = [
                    read_fields(READINGS / f"{name}-{state}.txt") for state in ("idle", "load")
                ]
                idle, load = map(readings_of, fields)
                readings = {item: f"{idle[item]},{load[item]}" for item in idle}
                card = self.qualify_as(fields[0], readings | {"processes": 0}, exits=0)
                self.assertEqual(card["checks"]["pcie_generation"]["status"], "pass")

    def test_the_shipped_floors_suit_the_published_speeds(self):
        floors = shipped_floors()
        # One name covers modules of several sizes and power modes, so no floor suits them.
        cards = [
            card for card in read_table("cards/cards.tsv") if card["name"] not in ("orin", "thor")
        ]
        for card in cards:
            own = floors[card["driver_name"]]
            gemms = ("gemm_f16", "gemm_bf16", "sustained_gemm")
            peaks = {"device_copy": "bandwidth_gbps"} | dict.fromkeys(gemms, "bf16_tflops")
            for check, column in peaks.items():
                if card[column]:
                    with self.subTest(card["name"], check=check):
                        self.assertTrue(0.29 <= own[check] / float(card[column]) <= 0.66)
            lanes = 64 if card["cc"] in ("7.5", "8.0") else 128
            gigahertz = 1000 * own["gemm_f32"] / (2 * lanes * int(card["multiprocessors"]))
            self.assertTrue(0.35 <= gigahertz <= 1.05, card["name"])
