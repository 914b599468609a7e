"""`pytest --headroom=8.0,9.0` runs each test once for each architecture, on the simulator.

Libraries fix the architecture when they are imported, so each gets a child process: a whole pytest,
with xdist's workers if there are any. The parent runs no test, and shows the children's reports as
its own. Every pytest session imports this file, so the rest is imported only when it is needed.
"""

from __future__ import annotations

import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING, Literal

import pytest

from headroom_gpu.pytest_plugin import options, restart

if TYPE_CHECKING:
    from headroom_gpu.simulation import Simulation


def pytest_addoption(parser: pytest.Parser) -> None:
    options.add_to(parser)


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config, args: list[str]) -> None:
    """The last moment before conftest.py, which may already ask about the GPU."""
    config, given = early_config, early_config.known_args_namespace
    if given.headroom_job:
        from headroom_gpu.pytest_plugin import child

        child.install(config)
    elif given.headroom is not None and not restart.if_root_is_in_doubt(config, args):
        from headroom_gpu.pytest_plugin import parent

        parent.install(config, config.pluginmanager.get_name(sys.modules[__name__]) or __name__)


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line(
        "markers", "headroom(*architectures): under --headroom, skip the test on all others"
    )
    if options.SIMULATION in config.stash:
        return
    if config.option.headroom is not None:
        raise pytest.UsageError(
            "--headroom comes too late for a plugin that a conftest.py loads: "
            f"add -p {__name__} to the command"
        )
    if config.option.headroom_db:
        raise pytest.UsageError("--headroom-db needs --headroom, such as --headroom=9.0")


def _scope(fixture_name: str, config: pytest.Config) -> Literal["session", "function"]:
    return "session" if options.SIMULATION in config.stash else "function"


@pytest.fixture(scope=_scope)
def sim(pytestconfig: pytest.Config) -> Iterator[Simulation]:
    """The simulation, with this test's launches. Without --headroom, one of 9.0 for this test."""
    if options.SIMULATION in pytestconfig.stash:
        yield pytestconfig.stash[options.SIMULATION]
        return
    from headroom_gpu.pytest_plugin.expected import ExpectedFaults

    with options.simulate(pytestconfig.option, "9.0") as simulation, ExpectedFaults() as expected:
        yield simulation
    for error in expected.others(simulation.failures):
        if not _reached_pytest(error):
            raise error


def _reached_pytest(error: BaseException) -> bool:
    """A traceback starts at the frame that caught the error."""
    catcher = error.__traceback__.tb_frame.f_globals["__name__"] if error.__traceback__ else ""
    return bool(catcher.startswith(("_pytest.", "unittest.")))
