"""What the parent and a child tell each other."""

from dataclasses import dataclass, field
from typing import Any

# A child's events are pairs: the name of a method of the parent's `Replay`, and its arguments.
Event = tuple[str, dict[str, Any]]


@dataclass
class Job:
    """Given to a child as a JSON file, which xdist's workers read too."""

    device: str
    maxfail: int  # the failures that are left before the session stops; 0 for any number
    done: list[str] = field(default_factory=list)  # by earlier children, which crashed
    socket: int = -1
    sys_path: list[str] = field(default_factory=list)
    sys_argv: list[str] = field(default_factory=list)


def plain(value: Any) -> Any:
    """Reports hold whatever tests attach to them, whose classes the parent may lack."""
    if value is None or type(value) in (bool, int, float, str, bytes):
        return value
    if isinstance(value, dict):
        return {plain(key): plain(item) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        return (list if isinstance(value, list) else tuple)(map(plain, value))
    return str(value)
