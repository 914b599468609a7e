"""What a plugin's file uses. Importing it needs neither PyTorch nor the library."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, Literal, TypeVar, get_args

Role = Literal["kernel", "baseline", "variant"]
Function = TypeVar("Function", bound=Callable[..., Any])


class Unsupported(Exception):
    """Refuses a case. Give the need and the limit."""


@dataclass(frozen=True)
class Prepared:
    """A kernel may return this in place of its outputs, so that only `run` is timed.

    `finish` takes what `run` returned, and gives the outputs.
    """

    run: Callable[[], Any]
    finish: Callable[[Any], Any] = lambda outputs: outputs


@dataclass(frozen=True)
class Marked:
    function: Callable[..., Any]
    op: str
    name: str
    role: Role
    priority: int
    supports: Callable[..., object] | None
    omits: tuple[str, ...]
    synchronizes: bool


marked: list[Marked] = []


def _names(keyword: str, given: str | Iterable[str]) -> tuple[str, ...]:
    if callable(given):
        raise TypeError('hr.kernel needs an op, as in @hr.kernel(op="prefill")')
    names = (given,) if isinstance(given, str) else tuple(given)
    if not all(isinstance(name, str) and name.isidentifier() for name in names):
        raise ValueError(f"hr.kernel: {keyword} takes a name or a list of names, not {given!r}")
    return names


def kernel(
    op: str | Iterable[str],
    *,
    name: str | None = None,
    role: Role = "kernel",
    priority: int = 0,
    supports: Callable[..., object] | None = None,
    omits: str | Iterable[str] = (),
    synchronizes: bool = False,
) -> Callable[[Function], Function]:
    """Marks a function as a kernel of an op, or of several, and leaves it as it is.

    The function takes the op's tensors and axes by name, and returns or writes its outputs.
    `supports` takes the same with no data, and raises Unsupported for a case that it refuses.
    `omits` names the outputs that the function does not compute, which then go unchecked.
    `synchronizes` says that it waits for the device, which timing otherwise has to find out.
    """
    ops, omitted = _names("op", op), _names("omits", omits)
    if role not in get_args(Role):
        raise ValueError(f"hr.kernel: role is {role!r}; choose from {', '.join(get_args(Role))}")
    if not isinstance(priority, int) or not isinstance(name, str | None):
        raise TypeError("hr.kernel: priority is an integer, and name is text")

    def mark(function: Function) -> Function:
        own_name = getattr(function, "__name__", "") if name is None else name
        marked.extend(
            Marked(
                function, each.lower(), own_name, role, priority, supports, omitted, synchronizes
            )
            for each in ops
        )
        return function

    return mark
