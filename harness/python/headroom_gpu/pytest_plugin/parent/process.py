"""Starts a child, and hands its events on until it ends."""

import contextlib
import dataclasses
import json
import multiprocessing
import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from multiprocessing.connection import Connection

import pytest

from headroom_gpu.pytest_plugin.protocol import Event, Job

# `python -m pytest` would put the current folder on the path, where `pytest` does not.
_MAIN = """\
import sys
args, sys.path[0] = sys.argv[1:], sys.prefix
import json
with open(args[0].partition("=")[2]) as file:
    job = json.load(file)
sys.path[:], sys.argv[:] = job["sys_path"], job["sys_argv"]
import pytest
sys.exit(pytest.main(args))
"""
_POLL_SECONDS = 0.1
_SECONDS_BEFORE_FORWARDING = 1.0


class Command:
    """How this pytest was started, before any conftest.py changed the path or the environment."""

    def __init__(self, config: pytest.Config, plugin_name: str) -> None:
        self.args = ["-p", plugin_name, *config.invocation_params.args]
        if getattr(config.known_args_namespace, "cov_source", None):  # pytest-cov: one total
            self.args.insert(0, "--cov-append")
        self.folder = config.invocation_params.dir
        self.environment = dict(os.environ)
        self.path = list(sys.path)
        self.interrupts = 0

    def run(self, job: Job, take: Callable[[Event], None]) -> int:
        """Returns the exit status, or minus the signal."""
        ours, theirs = multiprocessing.Pipe()
        job = dataclasses.replace(
            job, socket=theirs.fileno(), sys_path=self.path, sys_argv=sys.argv
        )
        flags = subprocess._args_from_interpreter_flags()  # type: ignore[attr-defined]
        with ours, tempfile.NamedTemporaryFile("w") as file, self._counting_interrupts():
            json.dump(dataclasses.asdict(job), file)
            file.flush()
            with theirs:
                child = subprocess.Popen(
                    [
                        sys.executable,
                        *flags,
                        "-c",
                        _MAIN,
                        f"--headroom-job={file.name}",
                        *self.args,
                    ],
                    cwd=self.folder,
                    env=self.environment,
                    pass_fds=[job.socket],
                )
            try:
                self._follow(child, ours, take)
            finally:
                child.kill()
            return child.wait()

    def _follow(
        self, child: "subprocess.Popen[bytes]", events: Connection, take: Callable[[Event], None]
    ) -> None:
        """Ctrl-C is passed on if the child did not get it too. A second one kills the child."""
        forward_at, has_stopped = None, False
        while child.poll() is None and self.interrupts < 2:
            if self.interrupts and not has_stopped:
                forward_at = forward_at or time.monotonic() + _SECONDS_BEFORE_FORWARDING
                if has_stopped := time.monotonic() > forward_at:
                    child.send_signal(signal.SIGINT)
            try:
                event = events.recv() if events.poll(_POLL_SECONDS) else None
            except (EOFError, ConnectionError):
                with contextlib.suppress(subprocess.TimeoutExpired):
                    child.wait(_POLL_SECONDS)
                continue
            if event:
                has_stopped |= event[0] == "stopped"
                take(event)
                with contextlib.suppress(ConnectionError):
                    events.send_bytes(b"")

    @contextlib.contextmanager
    def _counting_interrupts(self) -> Iterator[None]:
        def count(*_: object) -> None:
            self.interrupts += 1

        if threading.current_thread() is not threading.main_thread():
            yield
            return
        before = signal.signal(signal.SIGINT, count)
        try:
            yield
        finally:
            signal.signal(signal.SIGINT, before)
