"""Makes reports name the right Python lines, and quote them."""

from __future__ import annotations

import inspect
import linecache
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import PurePath
from typing import Any

from triton import knobs
from triton.compiler import code_generator, compiler
from triton.runtime.jit import DependenciesFinder, JITFunction

from .patches import replaced

# These settings would lose the lines, or the PTX itself.
_KNOBS = {"disable_line_info": False, "use_ir_loc": None, "store_binary_only": False}
_FILE = re.compile(r'^\s*\.file\s+(\d+)\s+"(.*)"', re.MULTILINE)
_ASSEMBLY = re.compile(r"// begin inline asm.*?// end inline asm", re.DOTALL)
_LOCATION = re.compile(r"\.loc\s.*")
_COMMENTED_CALL = re.compile(
    r"^(\s*\.loc\s+\d+ \d+ \d+)\s*//.*@\[ ([^@]+?):(\d+):(\d+)(?: \])+$", re.MULTILINE
)
_PATH_SHOWN = 200  # The simulator's reports drop the start of a longer path.


@contextmanager
def keeping_source_lines() -> Iterator[None]:
    """Triton's disk cache ignores which file a kernel is in, so a copied or moved kernel would be
    reported at its old place. This adds the places to the key."""
    plain_key = compiler.get_cache_key
    translate = code_generator.ast_to_ttir

    def key_with_places(source: Any, *args: Any, **kwargs: Any) -> str:
        functions = [getattr(source, "fn", None), *getattr(source, "constants", {}).values()]
        settings = [getattr(knobs.compilation, name) for name in _KNOBS]
        return f"{plain_key(source, *args, **kwargs)}-{_places(functions)}-{settings}"

    def translate_with_lines(*args: Any, **kwargs: Any) -> Any:
        with knobs.compilation.scope():  # Triton's C++ reads the environment, which this sets.
            knobs.compilation.disable_line_info = False
            return translate(*args, **kwargs)

    # Assigning to a knob would change the environment too.
    overrides = vars(knobs.compilation)
    before = {name: overrides[name] for name in _KNOBS if name in overrides}
    overrides.update(_KNOBS)
    try:
        with (
            replaced(compiler, "get_cache_key", key_with_places),
            replaced(code_generator, "ast_to_ttir", translate_with_lines),
        ):
            yield
    finally:
        for name in _KNOBS:
            overrides.pop(name, None)
        overrides.update(before)


def _places(roots: list[Any]) -> list[tuple[str, int]]:
    """The file and last line of each of these jit functions, and of all that they call."""
    pending = list(roots)
    places = {}

    class CallFinder(DependenciesFinder):  # type: ignore[misc]
        def _update_hash(self, callee: Any) -> None:
            pending.append(callee)

    while pending:
        function = pending.pop()
        function = getattr(function, "value", function)  # It may be in a tl.constexpr.
        if not isinstance(function, JITFunction) or id(function) in places:
            continue
        last_line = function.starting_line_number + len(function.raw_src)
        places[id(function)] = (function.fn.__code__.co_filename, last_line)
        nonlocals = inspect.getclosurevars(function.fn).nonlocals
        CallFinder(function.__name__, function.__globals__, nonlocals, "").visit(function.parse())
    return list(places.values())


def with_true_lines(ptx: str) -> str:
    """Mends the PTX's source locations. Its own line numbers stay as they are."""
    # Newer LLVM takes an assembly block's third line to come from two source lines further on.
    return _with_inlined_calls(_ASSEMBLY.sub(lambda block: _LOCATION.sub("", block[0]), ptx))


def _with_inlined_calls(ptx: str) -> str:
    """Triton 3.5 gives the caller of inlined code only in a comment. This says it in PTX."""
    files = [(PurePath(path).name, number) for number, path in _FILE.findall(ptx)]
    # The comment has no folder. The caller is the kernel, whose file is listed first.
    numbers = dict(reversed(files))

    def rewrite(match: re.Match[str]) -> str:
        location, file, line, column = match.groups()
        if file not in numbers:
            return match[0]
        return f"{location}, inlined_at {numbers[file]} {line} {column}"

    return _COMMENTED_CALL.sub(rewrite, ptx)


def quote_lines(report: str, ptx: str) -> str:
    """The Python lines that a report names, laid out as in a traceback."""
    named = []
    for _, escaped in _FILE.findall(ptx):
        path = escaped.encode().decode("unicode_escape").encode("latin-1").decode(errors="replace")
        pattern = rf"(?:{re.escape(path[-_PATH_SHOWN:])}|{re.escape(escaped[-_PATH_SHOWN:])}):(\d+)"
        named += [(match.start(), path, int(match[1])) for match in re.finditer(pattern, report)]
    places = dict.fromkeys((path, line) for _, path, line in sorted(named))
    return "".join(
        f'\n  File "{path}", line {line}\n    {linecache.getline(path, line).strip()}'.rstrip()
        for path, line in places
    )
