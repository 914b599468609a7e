"""In the parent, an id ends in its device: `test_add.py::test_add[f16][sim:9.0]`."""

import re
from collections.abc import Iterable

SESSION = "session"  # stands for a test where a failure is no test's
LAST_FAILED = "cache/lastfailed"  # the key in pytest's cache


def join(nodeid: str, device: str) -> str:
    return f"{nodeid}[{device}]"


def split(nodeid: str) -> tuple[str, str | None]:
    match = re.fullmatch(r"(.*)\[(sim:[^][]+)\]", nodeid, re.DOTALL)
    return (match[1], match[2]) if match else (nodeid, None)


def for_device(nodeids: Iterable[str], device: str) -> list[str]:
    """Those that name this device or none, as its child knows them."""
    return [plain for plain, named in map(split, nodeids) if named in (None, device)]
