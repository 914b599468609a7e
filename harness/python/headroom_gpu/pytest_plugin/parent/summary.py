"""The section that says what was checked, and the exit code where there is no verdict."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

import pytest

from headroom_gpu.pytest_plugin import ids, options
from headroom_gpu.pytest_plugin.parent.session import Session

_NAMES_SHOWN = 5


@dataclass
class _Tally:
    launches: int = 0
    passed: list[str] = field(default_factory=list)
    skipped: set[str] = field(default_factory=set)
    launchers: set[str] = field(default_factory=set)


class Summary:
    def __init__(self, session: Session) -> None:
        self.session = session
        self.tallies: dict[str | None, _Tally] = defaultdict(_Tally)
        self.notes: dict[str, dict[str, None]] = defaultdict(dict)  # to the tests that have it
        self.unchecked: dict[str, str] = {}
        self.has_finding = False
        self.why_no_verdict = ""  # though nothing failed

    def pytest_report_header(self) -> str:
        return f"headroom: {', '.join(self.session.devices)}"

    @pytest.hookimpl(tryfirst=True)
    def pytest_report_teststatus(self, report: pytest.TestReport) -> tuple[str, str, str] | None:
        if report.failed and getattr(report, "headroom", {}).get("unchecked"):
            return "failed" if report.when == "call" else "error", "U", "UNCHECKED"
        return None

    def pytest_runtest_logreport(self, report: pytest.TestReport | pytest.CollectReport) -> None:
        facts: dict[str, Any] = getattr(report, "headroom", {})
        tally = self.tallies[ids.split(report.nodeid)[1]]
        tally.launches += facts.get("launches", 0)
        if facts.get("own_launches"):
            tally.launchers.add(report.nodeid)
        if report.passed and report.when == "call":
            tally.passed.append(report.nodeid)
        if report.skipped and not hasattr(report, "wasxfail"):
            tally.skipped.add(report.nodeid)
        for kind, key in (("hazard", "hazards"), ("suppressed", "suppressed")):
            for text in facts.get(key, []):
                self.notes[f"{kind}: {text}"][report.nodeid] = None
        if facts.get("unchecked"):
            self.unchecked[report.nodeid] = facts["reason"]
        else:
            self.has_finding |= report.failed

    pytest_collectreport = pytest_runtest_logreport

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        failed = session.exitstatus == pytest.ExitCode.TESTS_FAILED
        if failed and self.unchecked and not self.has_finding:
            session.exitstatus = options.EXIT_NO_VERDICT
        elif session.exitstatus == pytest.ExitCode.OK and not session.config.option.collectonly:
            self.why_no_verdict = self._what_is_lacking()
            if self.why_no_verdict:
                session.exitstatus = options.EXIT_NO_VERDICT

    def pytest_terminal_summary(self, terminalreporter: Any, config: pytest.Config) -> None:
        if config.option.collectonly or not self.session.replays:
            return
        write = terminalreporter.write_line
        terminalreporter.section("headroom")
        for device in self.session.devices:
            tally = self.tallies[device]
            write(f"{device}: {self._describe(device)}", yellow=not tally.launches)
            idle = [test for test in dict.fromkeys(tally.passed) if test not in tally.launchers]
            if idle:
                shown = idle if config.get_verbosity() > 0 else idle[:_NAMES_SHOWN]
                write(f"  {_count(len(idle), 'test')} passed and launched nothing:")
                for test in shown:
                    write(f"    {test}")
                if len(idle) > len(shown):
                    write(f"    and {len(idle) - len(shown)} more, which -v lists")
        for text, tests in self.notes.items():
            others = f" and {_count(len(tests) - 1, 'other test')}" * (len(tests) > 1)
            write(f"{text}\n  in {next(iter(tests))}{others}", yellow=True)
        for text in config.stash[options.SIMULATION].device.suppressions:
            if f"suppressed: {text}" not in self.notes:
                write(f"the suppression '{text}' matched nothing", yellow=True)
        for test, reason in self.unchecked.items():
            write(f"no verdict: {test}: {reason}", red=True)
        if self.why_no_verdict:
            write(f"no verdict: {self.why_no_verdict}", red=True)

    def _what_is_lacking(self) -> str:
        if any(each.tests is None or each.not_run() for each in self.session.replays.values()):
            return "the session did not run to its end"
        tallies = self.tallies.values()
        if any(each.launches or each.passed for each in tallies):
            return ""
        return "every test was skipped (-rs says why)" * any(each.skipped for each in tallies)

    def _describe(self, device: str) -> str:
        replay, tally = self.session.replays.get(device), self.tallies[device]
        if replay is None or replay.tests is None:
            return "not run"
        text = "no kernel was launched, so nothing was checked"
        if tally.launches:
            launches = f"{tally.launches:,} launch{'es' * (tally.launches != 1)}"
            text = f"{launches} checked, in {_count(len(tally.launchers), 'test')}"
        text += f"; {len(tally.skipped):,} skipped" * bool(tally.skipped)
        left = len(replay.not_run())
        return text + f"; {_count(left, 'test')} not run" * bool(left)


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"
