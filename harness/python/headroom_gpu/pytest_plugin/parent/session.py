"""Takes the place of pytest's collection and its loop: a child for each device, in turn."""

import os
import signal
from collections.abc import Generator

import pytest

from headroom_gpu.pytest_plugin import ids
from headroom_gpu.pytest_plugin.parent import listing
from headroom_gpu.pytest_plugin.parent.process import Command
from headroom_gpu.pytest_plugin.parent.replay import Replay
from headroom_gpu.pytest_plugin.protocol import Job

_NORMAL_ENDS = (
    pytest.ExitCode.OK,
    pytest.ExitCode.TESTS_FAILED,
    pytest.ExitCode.NO_TESTS_COLLECTED,
)


class Session:
    session: pytest.Session

    def __init__(self, config: pytest.Config, devices: list[str], command: Command) -> None:
        self.config = config
        self.devices = devices
        self.command = command
        self.replays: dict[str, Replay] = {}  # of the devices that were started
        self.uses_xdist = False

    @pytest.hookimpl(wrapper=True)
    def pytest_cmdline_main(self) -> Generator[None, object, object]:
        option = self.config.option
        if hasattr(option, "numprocesses"):  # xdist works in the children
            self.uses_xdist = bool(option.numprocesses or option.tx)
            option.numprocesses, option.distload = 0, False
        return (yield)

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection(self, session: pytest.Session) -> bool:
        self.session = session
        self.devices = self._wanted()
        if self.config.option.collectonly:
            self._run_all()
            listing.show(session, self.replays.values())
        return True

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self) -> bool | None:
        if self.config.option.collectonly:
            return None
        self._run_all()
        return True

    def _wanted(self) -> list[str]:
        """Leaves out the devices that ids on the command line, or --lf, leave with no test."""
        args = self.config.args
        for arg in args:
            if ids.split(arg)[1] not in (None, *self.devices):
                raise pytest.UsageError(f"{arg} is for a device that --headroom does not name")
        wanted = [device for device in self.devices if ids.for_device(args, device)]
        if not getattr(self.config.option, "lf", False):
            return wanted
        return [device for device in wanted if self._last_failed_on(device)] or wanted

    def _last_failed_on(self, device: str) -> bool:
        folder, root = self.config.invocation_params.dir, self.config.rootpath
        args = [os.path.abspath(folder / arg) for arg in ids.for_device(self.config.args, device)]
        failed = [
            os.path.abspath(root / nodeid)
            for nodeid, named in map(ids.split, self.config.cache.get(ids.LAST_FAILED, {}))
            if named == device and (root / nodeid.partition("::")[0]).exists()
        ]
        return any(test.startswith(arg) for test in failed for arg in args)

    def _run_all(self) -> None:
        if capture := self.config.pluginmanager.get_plugin("capturemanager"):
            capture.suspend_global_capture(in_=True)  # a child's debugger needs the real input
        for device in self.devices:
            replay = self.replays[device] = Replay(self.config, device, self._announce)
            while self._run_child(replay):
                pass

    def _run_child(self, replay: Replay) -> bool:
        """Returns whether a test crashed it, and left tests for another."""
        session, maxfail = self.session, self.config.option.maxfail
        failed_before, left_before = session.testsfailed, replay.not_run()
        job = Job(replay.device, maxfail and maxfail - failed_before, sorted(replay.done))
        if terminal := self.config.pluginmanager.get_plugin("terminalreporter"):
            terminal.flush()
        status = self.command.run(job, replay.take)
        if self.command.interrupts or replay.stop_reason == "":
            raise KeyboardInterrupt
        if status == pytest.ExitCode.USAGE_ERROR and not replay.done and not replay.running:
            raise pytest.UsageError  # the child has printed why
        if replay.stop_status == pytest.ExitCode.OK:  # no reason to leave out the other devices
            return False
        if replay.stop_status is not None:
            pytest.exit(replay.stop_reason or "", replay.stop_status)

        crashed_in_test = replay.status is None and bool(replay.running)
        if status != replay.status:
            replay.fail(f"The process for {replay.device} {_describe_end(status)}.")
        elif replay.stop_reason is None and (
            status not in _NORMAL_ENDS
            or (status == pytest.ExitCode.TESTS_FAILED and session.testsfailed == failed_before)
        ):
            replay.fail(f"pytest for {replay.device} {_describe_end(status)}.")
        if session.shouldfail:
            raise session.Failed(session.shouldfail)
        if replay.stop_reason is not None:
            raise session.Interrupted(replay.stop_reason)
        return crashed_in_test and replay.not_run() not in ([], left_before)

    def _announce(self, replay: Replay) -> None:
        """The total is an estimate until the last device has collected its tests."""
        count = len(replay.tests or [])
        so_far = sum(len(each.tests or []) for each in self.replays.values())
        self.session.testscollected = so_far + count * (len(self.devices) - len(self.replays))
        if self.config.option.collectonly:
            return
        if replay.deselected:
            items = listing.items(self.session, replay.deselected, replay.device)
            self.config.hook.pytest_deselected(items=items)
        terminal = self.config.pluginmanager.get_plugin("terminalreporter")
        if terminal and self.config.get_verbosity() >= 0:
            line = f"{replay.device}: {count} item{'s' * (count != 1)}"
            terminal.write_line("\r" + line.ljust(40) if terminal.hasmarkup else line, bold=True)
            if self.uses_xdist:
                terminal.showfspath = False


def _describe_end(status: int) -> str:
    if status < 0:
        return f"crashed: signal {-status} ({signal.strsignal(-status)})"
    return f"ended unexpectedly, with exit code {status}"
