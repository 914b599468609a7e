"""Finds the modules that a plugin may import, those inside its functions included."""

import hashlib
import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType

from headroom_gpu.plugins.outcomes import is_library

# Parsing would take seconds where a large project is installed as editable.
_IMPORT = re.compile(
    r"""\bfrom +([\w.]+) +import\b|\bimport +([\w., ]+)|\bimport_module\(\s*["']([\w.]+)"""
)


def locate(name: str) -> str | None:
    """The file, or the package's folder, that a first import of `name` would find now."""
    for finder in sys.meta_path:
        if hasattr(finder, "find_spec") and (spec := finder.find_spec(name, None)):
            place = next(iter(spec.submodule_search_locations or ()), spec.origin)
            return os.path.realpath(place) if place and os.path.exists(place) else None
    return None


def _names_in(path: Path) -> Iterator[str]:
    for match in _IMPORT.findall(path.read_text(errors="replace")):
        for each in "".join(match).split(","):
            if name := re.split(r"[. ]", each.strip())[0]:
                yield name


def _files_of(place: str) -> list[Path]:
    """All of a package counts, except that a library's first file stands for the rest."""
    if not os.path.isdir(place):
        return [Path(place)]
    found = Path(place).glob("__init__.py" if is_library(place) else "**/*.py")
    return [path for path in found if path.is_file()]


def _is_own_source(path: Path) -> bool:
    return path.suffix == ".py" and not is_library(str(path))


def imports_of(plugin: Path) -> dict[str, str]:
    """Where each top-level module is that the plugin names, or that its own modules name."""
    places: dict[str, str | None] = {}
    unread = [plugin]
    while unread:
        for name in _names_in(unread.pop()):
            if name not in places:
                place = places[name] = locate(name)
                unread += filter(_is_own_source, _files_of(place) if place else ())
    return {name: place for name, place in places.items() if place}


def _stamp_of(path: Path) -> bytes:
    """An installed library is known by its files' sizes and times, and other code by its text."""
    if _is_own_source(path):
        return path.read_bytes()
    status = path.stat()
    return os.fsencode(f"{path} {status.st_size} {status.st_mtime_ns}")


def imports_stamp(plugins: set[str]) -> str:
    """A hash of the modules that are loaded, and of those that these plugins may yet load."""
    modules = [vars(one) for one in list(sys.modules.values()) if isinstance(one, ModuleType)]
    paths = {Path(names["__file__"]) for names in modules if isinstance(names.get("__file__"), str)}
    for plugin in plugins:
        for place in imports_of(Path(plugin)).values():
            paths.update(_files_of(place))
    digest = hashlib.sha256()
    for path in sorted(filter(os.path.isfile, paths)):
        digest.update(_stamp_of(path))
    return digest.hexdigest()[:32]
