"""Stand-ins for the children's tests, for --collect-only and the count of those deselected."""

from collections.abc import Iterable

import pytest

from headroom_gpu.pytest_plugin import ids
from headroom_gpu.pytest_plugin.parent.replay import Replay


class Module(pytest.File):
    def collect(self) -> list[pytest.Item]:
        return []


class Function(pytest.Item):
    def runtest(self) -> None:
        raise RuntimeError(f"{self.nodeid} can run only in its device's process")


def items(session: pytest.Session, tests: list[str], device: str) -> list[pytest.Item]:
    modules: dict[str, Module] = {}
    made: list[pytest.Item] = []
    for test in tests:
        file, _, name = test.partition("::")
        if file not in modules:
            modules[file] = Module.from_parent(session, path=session.path / file, nodeid=file)
        name, nodeid = ids.join(name, device), ids.join(test, device)
        made.append(Function.from_parent(modules[file], name=name, nodeid=nodeid))
    return made


def show(session: pytest.Session, replays: Iterable[Replay]) -> None:
    deselected: list[pytest.Item] = []
    for replay in replays:
        session.items += items(session, replay.tests or [], replay.device)
        deselected += items(session, replay.deselected, replay.device)
    hook = session.config.hook
    report = pytest.CollectReport("", "passed", None, [*session.items, *deselected])
    hook.pytest_collectreport(report=report)
    if deselected:
        hook.pytest_deselected(items=deselected)
    hook.pytest_collection_finish(session=session)
