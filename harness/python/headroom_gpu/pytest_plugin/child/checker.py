"""Makes what the simulator found part of pytest's reports, in the process that runs the tests."""

from collections.abc import Generator
from typing import Any

import pytest

from headroom_gpu.device import Launch
from headroom_gpu.errors import Fault, Unchecked
from headroom_gpu.pytest_plugin import rows
from headroom_gpu.pytest_plugin.child.description import describe
from headroom_gpu.pytest_plugin.child.forks import Forks
from headroom_gpu.pytest_plugin.expected import ExpectedFaults, names_fault
from headroom_gpu.simulation import Simulation

Report = pytest.TestReport | pytest.CollectReport


class Checker:
    """Each report gains `headroom`: the launches since the last report, and any error's kind."""

    def __init__(self, config: pytest.Config, simulation: Simulation) -> None:
        self.simulation = simulation
        self.keeps_rows = bool(config.known_args_namespace.headroom_db)
        self.expected = ExpectedFaults().__enter__()
        config.add_cleanup(self.expected.__exit__)
        self.forks = Forks(simulation)
        config.add_cleanup(self.forks.close)
        self.reported: dict[int, Launch] = {}  # by id(), since a test may clear the list
        self.shared: list[Launch] = []  # not yet reported, and no one test's
        self.last_found: dict[pytest.Item, Exception] = {}
        self.of_earlier_attempt: Exception | None = None

    @pytest.hookimpl(wrapper=True)
    def pytest_make_collect_report(
        self, collector: pytest.Collector
    ) -> Generator[None, pytest.CollectReport, pytest.CollectReport]:
        report = yield
        self._set_aside(0)
        if error := _gravest(self._unexpected(None)):
            call = vars(report).get("call")
            self._fail(report, collector, error, call and call.excinfo)
        return report

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> Generator[None]:
        self.of_earlier_attempt = self.last_found.get(item)
        self.last_found.clear()
        self.forks.stop_writing()
        self._set_aside(0)
        self.reported.clear()
        self.simulation.hazards.clear()
        return (yield)

    @pytest.hookimpl(wrapper=True)
    def pytest_fixture_setup(
        self, fixturedef: pytest.FixtureDef[object]
    ) -> Generator[None, object, object]:
        """Which test sets up a shared fixture depends on the selection and the order."""
        first = len(self.simulation.launches)
        try:
            return (yield)
        finally:
            if fixturedef.scope != "function":
                self._set_aside(first)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        own = self._new(self.simulation.launches)
        every, self.shared = self.shared + own, []
        # Shared fixtures are torn down with whichever test is the last.
        stored = own if self.keeps_rows and call.when != "teardown" else []
        _facts(report).update(
            launches=sum(not isinstance(launch.error, Unchecked) for launch in every),
            own_launches=len(own),
            hazards=[text for launch in every for text in launch.hazards],
            suppressed=[text for launch in every for text in launch.suppressed],
            rows=rows.of_launches(stored),
        )
        errors = self._unexpected(call.excinfo)
        if _is_expected_failure(item, report):
            errors = [error for error in errors if not isinstance(error, Fault)]
        # A plugin that reruns flaky tests must not clear a fault that only some inputs show.
        if self.of_earlier_attempt and (call.when == "call" or not report.passed):
            errors.append(self.of_earlier_attempt)
        if error := _gravest(errors):
            self.last_found[item] = error
            self._fail(report, item, error, call.excinfo)
        return report

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> Generator[None]:
        """Hooks launch kernels too, and so do fixtures' teardowns after a stop."""
        yield
        self._check_session(session)
        session.config.add_cleanup(lambda: self._check_session(session))  # after the last hook

    def _check_session(self, session: pytest.Session) -> None:
        if error := _gravest(self._unexpected(None)):
            report = pytest.CollectReport("", "failed", None, [])
            self._fail(report, session, error, None)
            session.config.hook.pytest_collectreport(report=report)

    def _new(self, launches: list[Launch]) -> list[Launch]:
        new = [launch for launch in launches if id(launch) not in self.reported]
        self.reported.update((id(launch), launch) for launch in new)
        return new

    def _set_aside(self, first: int) -> None:
        self.shared += self._new(self.simulation.launches[first:])
        del self.simulation.launches[first:]

    def _unexpected(self, raised: pytest.ExceptionInfo[BaseException] | None) -> list[Exception]:
        """The errors since the last call."""
        found = self.simulation.failures + self.simulation.bypass.findings() + self.forks.errors()
        errors = self.expected.others(found)
        self.simulation.failures.clear()
        if raised and isinstance(raised.value, (Fault, Unchecked)):
            self.expected.others([raised.value])
            errors.append(raised.value)
        return errors

    def _fail(
        self,
        report: Report,
        node: pytest.Item | pytest.Collector,
        error: Exception,
        raised: pytest.ExceptionInfo[BaseException] | None,
    ) -> None:
        _facts(report).update(fault=getattr(error, "kind", None), reason=str(error))
        _facts(report)["unchecked"] = not isinstance(error, Fault)
        was_caught = not (report.failed and raised and raised.value is error)
        if was_caught and report.failed:
            report.sections.append(("The test's own failure", report.longreprtext))
        how = "was caught" if was_caught else None
        if error is self.of_earlier_attempt:
            how = "is from an earlier attempt"
        report.longrepr = describe(node, error, how)
        report.outcome = "failed"
        vars(report).pop("wasxfail", None)


def _gravest(errors: list[Exception]) -> Exception | None:
    return min(errors, key=lambda error: not isinstance(error, Fault), default=None)


def _facts(report: Report) -> dict[str, Any]:
    facts: dict[str, Any] = vars(report).setdefault("headroom", {})
    return facts


def _is_expected_failure(item: pytest.Item, report: Report) -> bool:
    marks = item.iter_markers("xfail")
    is_xfail = report.skipped and hasattr(report, "wasxfail")
    return is_xfail and any(names_fault(mark.kwargs.get("raises")) for mark in marks)
