"""Changes to PyTorch that are undone together."""

import contextlib
from collections.abc import Callable
from typing import Any
from unittest import mock

__tracebackhide__ = True


def do_nothing(*args: object) -> None:
    return None


class Patches(contextlib.ExitStack):
    def set(self, owner: object, **values: object) -> None:
        """Sets attributes, including those that this build of PyTorch lacks."""
        for name, value in values.items():
            self.enter_context(mock.patch.object(owner, name, value, create=True))

    def wrap(self, owner: object, name: str, wrapper: Callable[..., Any]) -> None:
        """Has `wrapper` called with the original function before its arguments."""
        original = getattr(owner, name)

        def wrapped(*args: Any, **kwargs: Any) -> Any:
            return wrapper(original, *args, **kwargs)

        self.set(owner, **{name: wrapped})
