"""One case as a function sees it: arguments by name, and the outputs that it gives back."""

import difflib
import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import torch

from headroom_gpu.plugins.marking import Marked, Prepared
from headroom_gpu.plugins.outcomes import Message, Verdict

_DTYPES = {
    "f16": torch.float16,
    "bf16": torch.bfloat16,
    "e4m3": torch.float8_e4m3fn,
    "e5m2": torch.float8_e5m2,
    "f32": torch.float32,
    "f64": torch.float64,
    "i32": torch.int32,
    "i64": torch.int64,
    "u8": torch.uint8,
}


@dataclass(frozen=True)
class Declared:
    """A tensor, as harness/run/python/request.c gives it."""

    name: str
    result: str | None  # its name as an output
    input: bool
    dtype: torch.dtype
    buffer: int
    offset: int  # in bytes
    shape: list[int]
    strides: list[int]


Viewer = Callable[[Declared], torch.Tensor]


def without_data(tensor: Declared) -> torch.Tensor:
    return torch.empty_strided(tensor.shape, tensor.strides, dtype=tensor.dtype, device="meta")


def _bind(function: Callable[..., Any], offered: dict[str, Any], op: str) -> Callable[[], Any]:
    parameters = inspect.signature(function).parameters.values()
    positional, named = [], {}
    for each in parameters:
        if each.kind in (each.VAR_POSITIONAL, each.VAR_KEYWORD):
            continue
        if each.name not in offered and each.default is each.empty:
            near = [name for name in offered if name.lower() == each.name.lower()]
            near += difflib.get_close_matches(each.name, offered, 1)
            advice = f"did you mean '{near[0]}'?" if near else f"choose from {', '.join(offered)}"
            raise Verdict("fault", f"it takes '{each.name}', which {op} lacks; {advice}", "crash")
        value = offered.get(each.name, each.default)
        if each.kind == each.POSITIONAL_ONLY:
            positional.append(value)
        else:
            named[each.name] = value
    if any(each.kind == each.VAR_KEYWORD for each in parameters):
        named |= offered
    return lambda: function(*positional, **named)


def _wrong(reason: str) -> Verdict:
    return Verdict("wrong", reason)


def _check_like(name: str, given: object, target: torch.Tensor) -> torch.Tensor:
    if not isinstance(given, torch.Tensor):
        raise _wrong(f"it returned a {type(given).__name__} as {name}, and not a tensor")
    for what, found, needed in (
        ("shape", list(given.shape), list(target.shape)),
        ("dtype", given.dtype, target.dtype),
        ("device", given.device, target.device),
    ):
        if found != needed:
            raise _wrong(f"the {name} that it returned has {what} {found}, and must have {needed}")
    return given


class Problem:
    def __init__(self, mark: Marked, request: Message, view: Viewer) -> None:
        self._mark, self._request, self._view = mark, request, view
        self._tensors = [
            Declared(**each | {"dtype": _DTYPES[each["dtype"]]}) for each in request["tensors"]
        ]
        results = {each.result: each for each in self._tensors if each.result}
        if unknown := set(mark.omits) - {*results, *request["absent"]}:
            cause = (
                f"it omits {min(unknown)}, and the outputs of {mark.op} are {', '.join(results)}"
            )
            raise Verdict("fault", cause, "crash")
        self._results = list(results)
        self._outputs = {name: each for name, each in results.items() if name not in mark.omits}
        if not self._outputs:
            raise Verdict("unchecked", "it omits every output")
        self.targets = {name: view(each) for name, each in self._outputs.items()}

    def bind(self, function: Callable[..., Any]) -> Callable[[], Any]:
        """A tensor takes the place of a flag of the same name, and is None where that is off."""
        tensors = {each.name: self._view(each) for each in self._tensors}
        absent = dict.fromkeys(self._request["absent"])
        values = {
            name: each for name, each in self._request["values"].items() if name not in tensors
        }
        return _bind(function, tensors | values | absent, self._mark.op)

    def call(self) -> tuple[Prepared, Any]:
        """Returns how to call it again, and what it gave this time."""
        bound = self.bind(self._mark.function)
        returned = bound()
        if isinstance(returned, Prepared):
            return returned, returned.run()
        return Prepared(bound), returned

    def _by_name(self, returned: object) -> Mapping[str, object]:
        """An omitted output may be left out, or returned in its place and ignored."""
        names = self._results
        if isinstance(returned, Mapping):
            if extra := [name for name in returned if name not in names]:
                raise _wrong(f"it returned {extra[0]!r}, and its outputs are {', '.join(names)}")
            return returned
        values = returned if isinstance(returned, tuple | list) else [returned]
        if len(values) > len(names):
            raise _wrong(
                f"it returned {len(values)} values, and its outputs are {', '.join(names)}"
            )
        return dict(zip(names if len(values) == len(names) else self.targets, values, strict=False))

    def deliver(self, returned: object) -> dict[str, torch.Tensor]:
        """Copies what the function returned into the harness's buffers, and gives that by name."""
        given = {
            name: _check_like(name, value, self.targets[name]).detach()
            for name, value in self._by_name(returned).items()
            if value is not None and name in self.targets
        }
        for name, tensor in given.items():
            target = self.targets[name]
            if (tensor.data_ptr(), tensor.stride()) != (target.data_ptr(), target.stride()):
                target.copy_(tensor)
        return given

    def check_none_forgotten(self, returned: Mapping[str, torch.Tensor]) -> None:
        """The judge would fail the poison too, but could not say what to do about it."""
        parameters = inspect.signature(self._mark.function).parameters
        for name, target in self.targets.items():
            declared = self._outputs[name]
            if name in returned or declared.name in parameters or declared.input:
                continue
            if target.numel() and bool(target.isnan().all()):
                raise _wrong(
                    f"it gave no {name}. Return {', '.join(self.targets)}, or write to parameters "
                    f'of those names, or leave one unchecked with hr.kernel(omits="{name}")'
                )
