"""Lets the command name the line of a crash or a hang. harness/run/python/trace.h reads this."""

import faulthandler
import fcntl
import os
import signal
from collections.abc import Iterator
from contextlib import contextmanager

DESCRIPTOR = 4
ASK_FOR_STACK = signal.SIGVTALRM


def install() -> None:
    os.set_inheritable(DESCRIPTOR, False)
    fcntl.fcntl(DESCRIPTOR, fcntl.F_SETFL, os.O_APPEND)
    faulthandler.enable(DESCRIPTOR)
    faulthandler.register(ASK_FOR_STACK, DESCRIPTOR, chain=True)


@contextmanager
def running(path: str) -> Iterator[None]:
    """Says that this plugin's code runs, with its path escaped as faulthandler will escape it."""
    os.ftruncate(DESCRIPTOR, 0)
    os.write(DESCRIPTOR, path.encode("ascii", "backslashreplace") + b"\n")
    try:
        yield
    finally:
        os.ftruncate(DESCRIPTOR, 0)
