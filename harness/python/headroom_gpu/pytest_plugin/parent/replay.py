"""Calls this session's reporting hooks with what one device's children send."""

import warnings
from collections.abc import Callable
from typing import Any

import pytest

from headroom_gpu.pytest_plugin import ids
from headroom_gpu.pytest_plugin.protocol import Event

Location = tuple[str, int | None, str]


class Replay:
    def __init__(
        self, config: pytest.Config, device: str, on_collected: Callable[["Replay"], None]
    ) -> None:
        self.config = config
        self.hook = config.hook
        self.device = device
        self.on_collected = on_collected
        self.tests: list[str] | None = None  # as the child knows them, like all ids here
        self.deselected: list[str] = []
        self.done: set[str] = set()
        self.running: dict[str, Location] = {}
        self.collect_reports: set[str] = set()
        self.stop_reason: str | None = None
        self.stop_status: int | None = None  # from pytest.exit
        self.status: int | None = None

    def take(self, event: Event) -> None:
        getattr(self, event[0])(**event[1])

    def not_run(self) -> list[str]:
        return [test for test in self.tests or [] if test not in self.done]

    def collected(self, tests: list[str], deselected: list[str]) -> None:
        if self.tests is None:  # a child that follows a crash collects them again
            self.tests, self.deselected = tests, deselected
            self.on_collected(self)

    def started(self, nodeid: str, location: Location) -> None:
        self.running[nodeid] = location
        self.hook.pytest_runtest_logstart(**self._named(nodeid, location))

    def finished(self, nodeid: str, location: Location) -> None:
        self.running.pop(nodeid, None)
        self.done.add(nodeid)
        self.hook.pytest_runtest_logfinish(**self._named(nodeid, location))

    def reported(self, data: dict[str, Any]) -> None:
        nodeid = data["nodeid"]
        if "location" in data:
            data |= self._named(nodeid, data["location"])
        data["nodeid"] = ids.join(nodeid or ids.SESSION, self.device)
        reason = data.get("headroom", {}).get("reason")
        if reason and data["outcome"] in ("passed", "skipped"):  # a project's hook excused it
            data |= {"outcome": "failed", "longrepr": reason}
            data.pop("wasxfail", None)
        report = self.hook.pytest_report_from_serializable(config=self.config, data=data)
        if isinstance(report, pytest.CollectReport):
            self._report_collector(report)
            return
        self.hook.pytest_runtest_logreport(report=report)
        if report.when not in ("setup", "call", "teardown"):  # xdist's word for a crash
            self.finished(nodeid, self.running.get(nodeid, report.location))

    def warned(
        self, text: str, category: str, file: str, line: int, when: str, nodeid: str
    ) -> None:
        kind = type(category, (Warning,), {})
        message = warnings.WarningMessage(kind(text), kind, file, line)
        nodeid = nodeid and ids.join(nodeid, self.device)
        self.hook.pytest_warning_recorded.call_historic(
            kwargs={"warning_message": message, "when": when, "nodeid": nodeid, "location": None}
        )

    def stopped(self, reason: str, status: int | None) -> None:
        self.stop_reason, self.stop_status = reason, status

    def ended(self, status: int) -> None:
        self.status = status

    def fail(self, message: str) -> None:
        """Fails the tests that were running, or else the device's whole session."""
        if not self.running:
            nodeid = ids.join(ids.SESSION, self.device)
            self.hook.pytest_collectreport(
                report=pytest.CollectReport(nodeid, "failed", message, [])
            )
        for nodeid, location in list(self.running.items()):
            named = self._named(nodeid, location)
            for when, outcome, text in (("call", "failed", message), ("teardown", "passed", None)):
                named |= {"when": when, "outcome": outcome, "longrepr": text}
                report = pytest.TestReport(**named, keywords={}, headroom={"fault": "crash"})
                self.hook.pytest_runtest_logreport(report=report)
            self.finished(nodeid, location)

    def _named(self, nodeid: str, location: Location) -> dict[str, Any]:
        path, line, name = location
        return {
            "nodeid": ids.join(nodeid, self.device),
            "location": (path, line, ids.join(name, self.device)),
        }

    def _report_collector(self, report: pytest.CollectReport) -> None:
        if report.passed:  # only --lf needs it, and the terminal would count it as 0 items
            if last_failed := self.config.pluginmanager.get_plugin("lfplugin"):
                last_failed.pytest_collectreport(report)
        elif report.nodeid not in self.collect_reports:
            self.collect_reports.add(report.nodeid)
            self.hook.pytest_collectreport(report=report)
