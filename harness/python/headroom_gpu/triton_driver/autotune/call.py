"""One call of an autotuned kernel."""

from __future__ import annotations

import ctypes
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from typing import Any

from ...device import Device
from ..arguments import is_tensor

__tracebackhide__ = True

_SMALL_TABLE_BYTES = 16384


class Call:
    def __init__(self, tuner: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        self.tuner = tuner
        self.name: str = tuner.base_fn.__name__
        self._args = args
        self._kwargs = kwargs
        self._positional = dict(zip(tuner.arg_names, args, strict=False))
        given = {**self._positional, **kwargs}
        self._arguments = {name: given[name] for name in given if name in tuner.arg_names}
        # As Autotuner.run makes it, which then finds the choice in its cache.
        self.key = (
            *(self._arguments[name] for name in tuner.keys if name in self._arguments),
            *(str(value.dtype) for value in self._arguments.values() if hasattr(value, "dtype")),
        )

    def problem(self, device: Device) -> Hashable:
        """All that may decide which addresses the kernel uses. A key often leaves out the sizes."""
        grid = self._kwargs.get("grid")
        return (
            self.tuner,
            self.key,
            None if callable(grid) else repr(grid),
            bool(self._kwargs.get("warmup")),
            tuple((name, _describe(device, value)) for name, value in self._leaves()),
        )

    def tensors(self) -> Iterator[tuple[str, Any]]:
        for name, value in self._leaves():
            tensor = getattr(value, "base", value)  # A descriptor's, or a reinterpreted one's.
            if is_tensor(tensor):
                yield name, tensor

    def name_of(self, device: Device, address: int) -> str | None:
        buffer = device.find(address)
        names = (name for name, t in self.tensors() if device.find(t.data_ptr()) is buffer)
        return next(names, None)

    def pruned_configs(self) -> list[Any]:
        self.tuner.nargs = self._positional
        return list(self.tuner.prune_configs(self._kwargs))

    @contextmanager
    def prepared(self, config: Any, *, hooks: bool) -> Iterator[None]:
        """Calls the config's own hook and, with `hooks`, those that go around a timed run."""
        if conflicts := self._kwargs.keys() & config.kwargs.keys():
            raise ValueError(
                f"Conflicting meta-parameters: {', '.join(conflicts)} are given in the call, "
                "and by an autotune config"
            )
        everything = self._with(config)
        if config.pre_hook:
            config.pre_hook(everything)
        if not hooks:
            yield
            return
        self.tuner.pre_hook(everything)
        try:
            yield
        except Exception as error:
            self.tuner.post_hook(everything, exception=error)
            raise
        self.tuner.post_hook(everything, exception=None)

    def launch(self, config: Any) -> None:
        self.tuner.fn.run(*self._args, **{**self._kwargs, **config.all_kwargs()})

    def reset(self, config: Any) -> None:
        self.tuner.pre_hook(self._with(config), reset_only=True)

    def _with(self, config: Any) -> dict[str, Any]:
        return {**self._positional, **self._kwargs, **config.all_kwargs()}

    def _leaves(self) -> Iterator[tuple[str, Any]]:
        pending = list(self._arguments.items())
        while pending:
            name, value = pending.pop(0)
            if isinstance(value, tuple):
                pending += [(f"{name}[{index}]", member) for index, member in enumerate(value)]
            else:
                yield name, value


def _describe(device: Device, value: Any) -> Hashable:
    if is_tensor(value):
        buffer = device.find(address := value.data_ptr())
        if buffer is None:
            return None
        # Small tensors of integers are lengths, offsets and page tables.
        is_table = not value.is_floating_point() and buffer.nbytes <= _SMALL_TABLE_BYTES
        table = hash(ctypes.string_at(buffer.host_pointer, buffer.nbytes)) if is_table else None
        return tuple(value.shape), value.stride(), address - buffer.address, buffer.nbytes, table
    if hasattr(value, "base"):
        strides = getattr(value, "strides", ())
        return _describe(device, value.base), repr(getattr(value, "shape", ())), repr(strides)
    return None if isinstance(value, float) else repr(value)
