"""The pytest that runs one architecture's tests, and its xdist workers."""

import json
from pathlib import Path

import pytest

from headroom_gpu.pytest_plugin import options
from headroom_gpu.pytest_plugin.child import cache
from headroom_gpu.pytest_plugin.child.checker import Checker
from headroom_gpu.pytest_plugin.child.relay import Relay
from headroom_gpu.pytest_plugin.child.selection import Selection
from headroom_gpu.pytest_plugin.protocol import Job


def install(config: pytest.Config) -> None:
    job = Job(**json.loads(Path(config.known_args_namespace.headroom_job).read_text()))
    simulation = options.simulate_until_exit(config, job.device)
    cache.separate(job.device)
    config.pluginmanager.register(Checker(config, simulation), "headroom-checker")
    config.pluginmanager.register(Selection(job), "headroom-selection")
    config.pluginmanager.register(_Setup(job), "headroom-setup")


class _Setup:
    def __init__(self, job: Job) -> None:
        self.job = job

    @pytest.hookimpl(tryfirst=True)
    def pytest_cmdline_main(self, config: pytest.Config) -> None:
        """Leaves to the parent what is done once for a session."""
        option = config.option
        option.maxfail = self.job.maxfail
        option.xmlpath = None
        option.cacheclear = False
        option.log_file_mode = "a"
        config.known_args_namespace.cov_fail_under = 0  # where pytest-cov reads it
        if hasattr(config, "workerinput"):  # xdist's worker, which reports to the child
            return
        if option.basetemp:  # pytest empties it
            Path(option.basetemp).mkdir(parents=True, exist_ok=True)
            option.basetemp = str(Path(option.basetemp, self.job.device.replace(":", "-")))
        config.pluginmanager.register(Relay(config, self.job), "headroom-relay")
