"""Runs the command on Python plugins. Each run imports PyTorch, so tests share runs."""

import json
import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]
SAMPLES = Path(__file__).resolve().with_name("samples")
TINY = ("op=prefill", "q_heads=2", "q_len=5", "head_dim=16")
ON_8_0 = ("--device", "sim:8.0")


def headroom(folder, *arguments, exits, **variables):
    done = subprocess.run(
        [sys.executable, "-m", "headroom_gpu", *map(str, arguments)],
        cwd=folder,
        env=os.environ | {"HEADROOM_DB": str(folder / "results.db")} | variables,
        capture_output=True,
        text=True,
    )
    assert done.returncode == exits, done.stdout + done.stderr
    return done


class Run:
    def __init__(self, folder, *arguments, exits, **variables):
        done = headroom(folder, *arguments, "--json", "-", exits=exits, **variables)
        self.stderr = done.stderr
        self.json = json.loads(done.stdout)
        self.rows = self.json["results"]

    def __getitem__(self, kernel):
        (row,) = (row for row in self.rows if row["kernel"] == kernel)
        return row

    def outcome(self, kernel):
        return " ".join(filter(None, (self[kernel][key] for key in ("status", "fault"))))


def place(path, text):
    """As a reason names the line that ends with `text`."""
    lines = path.read_text().splitlines()
    (number,) = (index for index, line in enumerate(lines, 1) if line.endswith(text))
    return f"{path}:{number}"
