"""Stores one run's rows one at a time, so that a crash or a time limit loses only the last."""

import hashlib
import json
import socket
import subprocess
import sys
import tempfile
import uuid
from datetime import datetime, timezone
from pathlib import Path
from shlex import join
from shutil import which
from typing import Any


def _now() -> str:
    return datetime.now(timezone.utc).strftime("%Y-%m-%dT%H:%M:%S.%fZ")


def _git(*arguments: str) -> str:
    """Empty outside a checkout."""
    if not which("git"):
        return ""
    done = subprocess.run(["git", "--no-optional-locks", *arguments], capture_output=True)
    return done.stdout.decode(errors="replace").strip() if done.returncode == 0 else ""


class Recorder:
    """`trials` has the case's key and the peer's name for each row that is to come. The run stays
    unfinished until `finish`, so that the gate does not take a part for the whole."""

    def __init__(self, headroom: Path, db: str | None, label: str, trials: list[tuple[str, str]]):
        self._command = [str(headroom), "import", *([f"--db={db}"] if db else [])]
        self._last: dict[str, Any] | None = None
        self._positions = {key: index for index, key in enumerate(dict(trials))}
        self._run = {
            "uid": uuid.uuid4().hex,
            "started_at": _now(),
            "label": label,
            "command": join(sys.argv),
            "host": socket.gethostname(),
            "commit": _git("rev-parse", "--verify", "HEAD") or None,
            "dirty": bool(_git("status", "--porcelain", "--untracked-files=no")),
            "cases_hash": "peers-" + hashlib.sha256(repr(trials).encode()).hexdigest()[:16],
            "pair_count": len(self._positions),
        }

    def add(self, row: dict[str, Any]) -> None:
        self._last = row
        self._store(row, None)

    def finish(self) -> None:
        """A run comes with a row, and a row that is imported again is stored once."""
        if self._last:
            self._store(self._last, _now())

    def _store(self, row: dict[str, Any], finished_at: str | None) -> None:
        run = self._run | {"finished_at": finished_at}
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "peers.jsonl")
            path.write_text(json.dumps(row | {"position": self._positions[row["key"]], "run": run}))
            # In its own session, a signal to this script's process group does not cut it short.
            done = subprocess.run(
                [*self._command, str(path)],
                capture_output=True,
                errors="replace",
                start_new_session=True,
            )
        if done.returncode:
            raise OSError(f"a result could not be stored: {done.stderr.strip()}")
