"""--headroom-db: stores the session as one run, through `headroom import`.

On each device there is a row for each test, one for each of its kernels, and one for the session.
What did not run is `unchecked`, so that the gate cannot pass it.
"""

import json
import os
import shlex
import socket
import subprocess
import tempfile
import uuid
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import pytest

from headroom_gpu import installation
from headroom_gpu.device import Card
from headroom_gpu.pytest_plugin import ids, options, rows
from headroom_gpu.pytest_plugin.parent.session import Session
from headroom_gpu.pytest_plugin.rows import Row

# A test's status is the last of these that any of its reports has.
_STATUSES = ["pass", "unsupported", "unchecked", "wrong", "timeout", "fault"]


@dataclass
class _Test:
    outcome: Row = field(default_factory=lambda: {"status": "pass"})
    kernels: list[Row] = field(default_factory=list)

    def add(self, outcome: Row) -> None:
        self.outcome = max(self.outcome, outcome, key=lambda it: _STATUSES.index(it["status"]))


class Database:
    def __init__(self, config: pytest.Config, cards: list[Card], session: Session) -> None:
        self.config = config
        self.path = config.invocation_params.dir / config.known_args_namespace.headroom_db
        self.cards = cards
        self.session = session
        self.tests: dict[str | None, dict[str, _Test]] = defaultdict(lambda: defaultdict(_Test))
        self.message = ""

    def pytest_sessionstart(self) -> None:
        """An unusable file is refused now, not after the tests."""
        if self.path.exists():
            done = self._headroom("runs", "--limit=1")
            if done.returncode == 2:
                raise pytest.UsageError(f"--headroom-db: {done.stderr.strip()}")

    def pytest_runtest_logreport(self, report: pytest.TestReport | pytest.CollectReport) -> None:
        nodeid, device = ids.split(report.nodeid)
        if report.outcome not in ("passed", "failed", "skipped"):  # a plugin will run it again
            self.tests[device].pop(nodeid, None)
            return
        test = self.tests[device][nodeid]
        test.kernels = rows.merged(test.kernels + getattr(report, "headroom", {}).get("rows", []))
        test.add(_outcome(report))

    pytest_collectreport = pytest_runtest_logreport

    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if not self.session.replays:
            return
        with tempfile.NamedTemporaryFile("w", suffix=".jsonl") as file:
            file.writelines(json.dumps(row) + "\n" for row in self._rows())
            file.flush()
            done = self._headroom("import", file.name)
        self.message = f"stored in {self.path}"
        if done.returncode:
            self.message = f"the launches were not stored: {done.stderr.strip()}"
            session.exitstatus = session.exitstatus or options.EXIT_NO_VERDICT

    @pytest.hookimpl(trylast=True)
    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        if self.message:
            terminalreporter.write_line(self.message)

    def _headroom(self, *args: str) -> "subprocess.CompletedProcess[str]":
        command = [str(installation.command()), *args, f"--db={self.path}"]
        folder = self.config.rootpath  # whose commit the run gets
        return subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")

    def _rows(self) -> Iterator[Row]:
        run = {
            "uid": uuid.uuid4().hex,
            "label": self.config.option.headroom_label,
            "suite": "pytest",
            "source": "pytest",
            "host": socket.gethostname(),
            "command": shlex.join(["pytest", *self.config.invocation_params.args]),
        }
        position = 0
        for card in self.cards:
            device = {"device": card.id, "device_name": card.stored_name, "cc": card.cc / 10}
            for nodeid, test in self._tests_on(card.id):
                common = device | self._case(nodeid, card) | {"run": run, "position": position}
                yield common | test.outcome
                yield from (common | kernel | {"status": "pass"} for kernel in test.kernels)
                position += 1

    def _tests_on(self, device: str) -> list[tuple[str, _Test]]:
        """In an order that xdist does not change. The session's row has no id."""
        tests, replay = self.tests[device], self.session.replays.get(device)
        for nodeid in replay.not_run() if replay else []:
            tests[nodeid].add({"status": "unchecked", "reason": "it did not run to its end"})
        whole = _Test()
        if not replay or replay.tests is None or replay.stop_reason is not None or replay.not_run():
            whole = _Test({"status": "unchecked", "reason": "the session did not run to its end"})
        elif not any(test.kernels for test in tests.values()):
            whole = _Test({"status": "unchecked", "reason": "no test launched a kernel"})
        return [("", whole), *sorted(tests.items())]

    def _case(self, nodeid: str, card: Card) -> Row:
        command = ["pytest", f"--headroom={card.id}", *options.repeated(self.config.option)]
        if nodeid and nodeid != ids.SESSION:
            file, *rest = nodeid.partition("::")  # an id starts at the root, and a command may not
            path = os.path.relpath(self.config.rootpath / file, self.config.invocation_params.dir)
            command.append("".join([path, *rest]))
        return {
            "op": "pytest",
            "name": nodeid or "pytest",
            "key": f"op=pytest test={nodeid}",
            "reproducer": shlex.join(command),
        }


def _outcome(report: pytest.TestReport | pytest.CollectReport) -> Row:
    facts = getattr(report, "headroom", {})
    if report.passed:
        return {"status": "pass"}
    if report.skipped:
        why = report.longrepr[2] if isinstance(report.longrepr, tuple) else "expected to fail"
        return {"status": "unsupported", "reason": why}
    crash = getattr(report.longrepr, "reprcrash", None)
    reason = facts.get("reason") or (crash.message if crash else report.longreprtext)
    if facts.get("unchecked"):
        return {"status": "unchecked", "reason": reason}
    if facts.get("fault") == "timeout":
        return {"status": "timeout", "reason": reason}
    if facts.get("fault"):
        return {"status": "fault", "fault": facts["fault"], "reason": reason}
    return {"status": "wrong", "reason": reason}
