"""Turns whatever a plugin raises into a row's status, fault and reason."""

import os
import re
import site
import sys
import sysconfig
import traceback
from pathlib import Path
from typing import Any

from headroom_gpu.errors import Fault, Unchecked
from headroom_gpu.plugins.marking import Unsupported

Message = dict[str, Any]

_LONGEST_TEXT = 1400  # leaves a row's reason room for the place
_PACKAGE = str(Path(__file__).parent.parent)
_LIBRARIES = tuple(
    folder + os.sep
    for folder in (
        *site.getsitepackages(),
        site.getusersitepackages(),
        sysconfig.get_path("stdlib"),
        _PACKAGE,
    )
)
_SAID_BY_THE_ROW = re.compile(r"^[a-z-]+: (under schedule \d+: )?")
_printed: set[tuple[type, str]] = set()


class Verdict(Exception):
    """Ends a call with a row that needs no Python line."""

    def __init__(self, status: str, reason: str, fault: str = "") -> None:
        super().__init__(reason)
        self.status, self.fault = status, fault


def is_library(path: str) -> bool:
    return path.startswith(_LIBRARIES)


def _place(error: BaseException) -> str:
    """The innermost line of the user's own, or else of a library's."""
    frames = traceback.extract_tb(error.__traceback__)
    theirs = [frame for frame in frames if not frame.filename.startswith((_PACKAGE + os.sep, "<"))]
    own = [frame for frame in theirs if not is_library(frame.filename)] or theirs
    return f"{own[-1].filename}:{own[-1].lineno}" if own else ""


def _is_a(error: BaseException, module: str, name: str) -> bool:
    return isinstance(error, getattr(sys.modules.get(module), name, ()))


def _classify(error: BaseException, text: str) -> tuple[str, str, str]:
    named = f"{type(error).__name__}: {text}" if text else type(error).__name__
    if isinstance(error, Verdict):
        return error.status, error.fault, text
    if isinstance(error, Unsupported):
        return "unsupported", "", text
    if isinstance(error, Unchecked):
        return "unchecked", "", text
    if isinstance(error, Fault):
        text = _SAID_BY_THE_ROW.sub("", text)
        return ("timeout", "", text) if error.kind == "timeout" else ("fault", error.kind, text)
    if isinstance(error, SystemExit):
        return "fault", "crash", f"it called sys.exit({error.code!r})"
    if _is_a(error, "triton.runtime.errors", "OutOfResources"):
        return "fault", "launch-limit", named
    if _is_a(error, "torch.cuda", "OutOfMemoryError"):
        return "unsupported", "", named
    if (type(error), _place(error)) not in _printed:
        _printed.add((type(error), _place(error)))
        _print_traceback(error)
    first, causes = error, [error]
    while first.__cause__ and first.__cause__ not in causes:  # Triton's outer error has no words
        causes.append(first := first.__cause__)
    if first is not error:
        named += f"; caused by {type(first).__name__}: {str(first).strip()[-200:]}"
    return "fault", "crash", named


def _print_traceback(error: BaseException) -> None:
    frames = error.__traceback__
    while frames and frames.tb_frame.f_code.co_filename.startswith(_PACKAGE + os.sep):
        frames = frames.tb_next
    if frames:
        traceback.print_exception(type(error), error, frames)


def outcome_of(error: BaseException) -> Message:
    text = str(error).strip()
    if len(text) > _LONGEST_TEXT:
        text = f"{text[: _LONGEST_TEXT // 2]} ... {text[-_LONGEST_TEXT // 2 :]}"
    status, fault, reason = _classify(error, text)
    if status != "unsupported" and (place := _place(error)):
        reason += f", at {place}"
    return {"status": status, "fault": fault, "reason": reason or None}
