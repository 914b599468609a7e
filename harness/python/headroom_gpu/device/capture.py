"""A CUDA graph that is being captured: work that is kept for later, and not done."""

from collections.abc import Callable
from typing import NamedTuple

Work = Callable[[int], object]  # it takes the stream to run on


class Step(NamedTuple):
    stream: int  # that it was given to
    work: Work


class _Recorded(NamedTuple):
    event: int  # the graph's own, which stands for the caller's
    done: dict[int, int]


class Capture:
    def __init__(self, origin: int) -> None:
        self.origin = origin
        self.steps: list[Step] = []
        self.events: dict[int, _Recorded] = {}  # by the caller's event
        # For each captured stream, how much of each stream's work it comes after.
        self._done: dict[int, dict[int, int]] = {origin: {origin: 0}}

    def has(self, stream: int) -> bool:
        return stream in self._done

    def add(self, stream: int, work: Work) -> None:
        self.steps.append(Step(stream, work))
        self._done[stream][stream] += 1

    def record(self, stream: int, event: int, own_event: int, work: Work) -> None:
        self.steps.append(Step(stream, work))
        self.events[event] = _Recorded(own_event, dict(self._done[stream]))

    def wait(self, stream: int, event: int, work: Work) -> None:
        """This is how other streams come to be captured."""
        self.steps.append(Step(stream, work))
        done = self._done.setdefault(stream, {stream: 0})
        for other, count in self.events[event].done.items():
            done[other] = max(done.get(other, 0), count)

    def is_joined(self) -> bool:
        """Whether the first stream has waited for all work of the others."""
        seen = self._done[self.origin]
        return all(seen.get(stream, 0) == done[stream] for stream, done in self._done.items())
