"""Imports plugins' files, and describes their kernels to the command."""

import hashlib
import json
import sys
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType

from headroom_gpu.plugins import sources, trace
from headroom_gpu.plugins.marking import Marked, marked
from headroom_gpu.plugins.outcomes import Message, Verdict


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


def _import_file(given: str, index: int, earlier: list[Kernel]) -> tuple[bytes, list[Kernel]]:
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
    taken = {(each.mark.name, each.mark.op) for each in earlier if each.path != str(path)}
    for name, op in names:
        if names.count((name, op)) > 1 or (name, op) in taken:
            raise _refuse(given, f"two kernels of {op} are named {name}; give one another name=")
    return source, [Kernel(mark, index, str(path)) for mark in marked]


def _refuse_clashes(given: str, earlier: dict[str, str]) -> None:
    """Plugins share a process, where a name means one module. Adds this one's to `earlier`."""
    path = Path(given).resolve()
    imported = sources.imports_of(path)
    for name, place in earlier.items():
        now = imported.get(name) if name in sys.modules else sources.locate(name)
        if now not in (None, place):
            cause = f"the module {name} is {now} for this plugin, and {place} for an earlier one"
            raise _refuse(given, f"{cause}; rename one, or run them apart")
    earlier |= {path.stem: str(path)} | earlier | imported


def import_plugins(paths: list[str | None]) -> tuple[list[Kernel], str]:
    """Returns their kernels, and a hash of those and of the files. None stands for a C plugin."""
    kernels: list[Kernel] = []
    digest = hashlib.sha256()
    modules: dict[str, str] = {}
    for index, path in enumerate(paths):
        if path is not None:
            source, found = _import_file(path, index, kernels)
            if len(paths) > 1:
                _refuse_clashes(path, modules)
            digest.update(source)
            kernels += found
    digest.update(json.dumps([kernel.describe() for kernel in kernels]).encode())
    return kernels, digest.hexdigest()[:32]
