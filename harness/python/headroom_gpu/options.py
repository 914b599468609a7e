"""The keywords of `simulate`, checked."""

import os
from dataclasses import dataclass
from typing import Literal

MAX_SCHEDULES = 1000
MAX_THREADS = 4096


@dataclass(frozen=True)
class Options:
    pedantic: bool = False
    schedules: int = 1
    schedule: int = 1
    suppress: tuple[str, ...] = ()
    suppressions: str | os.PathLike[str] | None = None
    by_line: bool = False
    threads: int | None = None
    autotune: int | Literal["all"] = "all"
    frameworks: bool = True

    def __post_init__(self) -> None:
        for name in ("pedantic", "by_line", "frameworks"):
            if not isinstance(getattr(self, name), bool):
                raise TypeError(f"{name} must be True or False, not {getattr(self, name)!r}")
        _check_count("schedules", self.schedules, MAX_SCHEDULES)
        _check_count("schedule", self.schedule, MAX_SCHEDULES)
        if self.threads is not None:
            _check_count("threads", self.threads, MAX_THREADS)
        if self.autotune != "all" and (type(self.autotune) is not int or self.autotune < 1):
            raise ValueError(f'autotune must be "all" or at least 1, not {self.autotune!r}')
        for text in self.suppress:
            if not isinstance(text, str):
                raise TypeError(f"a suppression must be a str, not {text!r}")


def _check_count(name: str, value: object, most: int) -> None:
    if not isinstance(value, int) or isinstance(value, bool):
        raise TypeError(f"{name} must be an int, not {value!r}")
    if not 1 <= value <= most:
        raise ValueError(f"{name} must be from 1 to {most}, not {value}")
