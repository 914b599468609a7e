"""Which tests run on this child's device."""

from collections.abc import Generator

import pytest

from headroom_gpu.device import find_card
from headroom_gpu.pytest_plugin import ids
from headroom_gpu.pytest_plugin.protocol import Job


class Selection:
    def __init__(self, job: Job) -> None:
        self.job = job
        self.card = find_card(job.device)

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionstart(self, session: pytest.Session) -> None:
        config = session.config
        config.args[:] = ids.for_device(config.args, self.job.device)
        config.option.deselect = ids.for_device(config.option.deselect or [], self.job.device)

    def pytest_itemcollected(self, item: pytest.Item) -> None:
        item.extra_keyword_matches.add(ids.join(item.name, self.job.device))  # for -k

    @pytest.hookimpl(wrapper=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> Generator[None]:
        yield
        for item in items:
            for mark in item.iter_markers("headroom"):
                if not self._is_named(item, mark):
                    item.add_marker(pytest.mark.skip(f"only for {', '.join(map(str, mark.args))}"))

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection_finish(self, session: pytest.Session) -> None:
        done = set(self.job.done)
        session.items[:] = [item for item in session.items if item.nodeid not in done]

    def _is_named(self, item: pytest.Item, mark: pytest.Mark) -> bool:
        try:
            if mark.kwargs or not mark.args:
                raise ValueError('give architectures, as in headroom("9.0", "10.0")')
            return self.card.cc in [find_card(name).cc for name in mark.args]
        except (ValueError, TypeError) as error:
            raise pytest.UsageError(f"{item.nodeid}: the headroom marker: {error}") from None
