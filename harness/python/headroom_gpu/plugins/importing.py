"""Imports plugins' files, and describes their kernels to the command."""

import hashlib
import json
import os
import sys
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType

from headroom_gpu.plugins import trace
from headroom_gpu.plugins.marking import Marked, marked
from headroom_gpu.plugins.outcomes import Message, Verdict, is_library


@dataclass(frozen=True)
class Kernel:
    mark: Marked
    plugin: int  # its file's index among all the plugins
    path: str

    def describe(self) -> Message:
        mark = self.mark
        return {
            "name": mark.name,
            "op": mark.op,
            "role": mark.role,
            "priority": mark.priority,
            "plugin": self.plugin,
            "has_supports": mark.supports is not None,
            "synchronizes": mark.synchronizes,
            "omits": ",".join(mark.omits),
        }


def _refuse(path: str, cause: str) -> Verdict:
    return Verdict("fault", f"{path}: {cause}", "crash")


def _execute(path: Path, source: bytes) -> None:
    """As `python FILE` would, so that it finds the modules beside it, but not as __main__."""
    name = path.stem
    while name in sys.modules:
        name += "_"
    module = sys.modules[name] = ModuleType(name)
    module.__file__ = str(path)
    sys.path.insert(0, str(path.parent))
    with trace.running(str(path)):
        exec(compile(source, path, "exec", dont_inherit=True), module.__dict__)


def _import_file(given: str, index: int) -> tuple[bytes, list[Kernel]]:
    path = Path(given).resolve()
    try:
        source = path.read_bytes()
    except OSError as error:
        raise _refuse(given, str(error.strerror)) from None
    marked.clear()
    _execute(path, source)
    names = [(mark.name, mark.op) for mark in marked]
    if not names:
        raise _refuse(given, 'it marks no function with @hr.kernel(op="...")')
    for name, op in names:
        if names.count((name, op)) > 1:
            raise _refuse(given, f"two kernels of {op} are named {name}; give one another name=")
    return source, [Kernel(mark, index, str(path)) for mark in marked]


def _stamp_of(path: str) -> bytes:
    """An installed library is known by its files' sizes and times, and other code by its text."""
    if not is_library(path) and path.endswith(".py"):
        return Path(path).read_bytes()
    status = os.stat(path)
    return f"{path} {status.st_size} {status.st_mtime_ns}".encode()


def imports_stamp() -> str:
    modules = [vars(one) for one in list(sys.modules.values()) if isinstance(one, ModuleType)]
    paths = {names["__file__"] for names in modules if isinstance(names.get("__file__"), str)}
    digest = hashlib.sha256()
    for path in sorted(filter(os.path.isfile, paths)):
        digest.update(_stamp_of(path))
    return digest.hexdigest()[:32]


def import_plugins(paths: list[str | None]) -> tuple[list[Kernel], str]:
    """Returns their kernels, and a hash of those and of the files. None stands for a C plugin."""
    kernels: list[Kernel] = []
    digest = hashlib.sha256()
    for index, path in enumerate(paths):
        if path is not None:
            source, found = _import_file(path, index)
            digest.update(source)
            kernels += found
    digest.update(json.dumps([kernel.describe() for kernel in kernels]).encode())
    return kernels, digest.hexdigest()[:32]
