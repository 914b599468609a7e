"""Sends this child's reports to the parent, in place of printing them."""

import ctypes
import os
import signal
import warnings
from collections.abc import Generator, Sequence
from multiprocessing.connection import Connection
from typing import Any

import pytest

from headroom_gpu.pytest_plugin.protocol import Job, plain

_PR_SET_PDEATHSIG = 1


class Relay:
    def __init__(self, config: pytest.Config, job: Job) -> None:
        self.config = config
        self.connection = Connection(job.socket)
        os.set_inheritable(job.socket, False)
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)  # never outlive the parent
        self.deselected: list[str] = []
        self.has_sent_tests = False

    def send(self, event: str, **arguments: Any) -> None:
        self.connection.send((event, plain(arguments)))
        self.connection.recv_bytes()  # once it is printed, so that output under -s is in order

    @pytest.hookimpl(trylast=True)
    def pytest_configure(self) -> None:
        plugins = self.config.pluginmanager
        if reporter := plugins.get_plugin("terminalreporter"):
            plugins.unregister(reporter)
            plugins.register(_WithoutHooks(reporter), "terminalreporter")

    @pytest.hookimpl(wrapper=True)
    def pytest_sessionstart(self) -> Generator[None]:
        self.config.pluginmanager.unregister(name="terminaldistreporter")
        if xdist := self.config.pluginmanager.get_plugin("dsession"):
            xdist.terminal = None
        return (yield)

    def pytest_deselected(self, items: Sequence[pytest.Item]) -> None:
        self.deselected += [item.nodeid for item in items]

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        tests = [item.nodeid for item in session.items]
        self.send("collected", tests=tests, deselected=self.deselected)

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_node_collection_finished(self, ids: Sequence[str]) -> None:
        if not self.has_sent_tests:
            self.send("collected", tests=ids, deselected=[])
        self.has_sent_tests = True

    def pytest_runtest_logstart(self, nodeid: str, location: object) -> None:
        self.send("started", nodeid=nodeid, location=location)

    def pytest_runtest_logfinish(self, nodeid: str, location: object) -> None:
        self.send("finished", nodeid=nodeid, location=location)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        # The terminal would call this, and in it pytest fails a test whose subtests failed.
        self.config.hook.pytest_report_teststatus(report=report, config=self.config)
        self.pytest_collectreport(report)

    def pytest_collectreport(self, report: pytest.TestReport | pytest.CollectReport) -> None:
        data = self.config.hook.pytest_report_to_serializable(config=self.config, report=report)
        data.pop("node", None)  # xdist's worker
        data.pop("call", None)
        self.send("reported", data=data)

    def pytest_warning_recorded(
        self, warning_message: warnings.WarningMessage, when: str, nodeid: str
    ) -> None:
        if when != "config":  # the parent has those too
            self.send(
                "warned",
                text=str(warning_message.message),
                category=getattr(warning_message.category, "__name__", "Warning"),
                file=warning_message.filename,
                line=warning_message.lineno,
                when=when,
                nodeid=nodeid,
            )

    def pytest_keyboard_interrupt(self, excinfo: pytest.ExceptionInfo[BaseException]) -> None:
        reason = getattr(excinfo.value, "msg", str(excinfo.value))
        self.send("stopped", reason=reason, status=getattr(excinfo.value, "returncode", None))

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> Generator[None]:
        yield
        self.send("ended", status=int(session.exitstatus))


class _WithoutHooks:
    """The terminal, for --pdb, --setup-show and live logs, which write to it themselves."""

    def __init__(self, reporter: object) -> None:
        self._reporter = reporter

    def __getattr__(self, name: str) -> Any:
        return getattr(self._reporter, name)
