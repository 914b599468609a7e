"""Forks interpreters on request, for harness/run/python/server.h."""

import os
import signal
import socket
import struct
import threading
import time
from contextlib import suppress
from typing import NoReturn

from headroom_gpu.plugins import trace

SOCKET = 3  # of the server, and then of each interpreter
_DYING_SECONDS = 3


def _end_on_hangup(lifeline: int, child: int) -> None:
    with suppress(ConnectionError):
        os.read(lifeline, 1)
    with suppress(ProcessLookupError):
        os.kill(child, trace.ASK_FOR_STACK)
        time.sleep(_DYING_SECONDS)
        os.kill(child, signal.SIGKILL)


def _watch(lifeline: int, child: int) -> NoReturn:
    """The asker is not the interpreter's parent, so this process stands in for it."""
    threading.Thread(target=_end_on_hangup, args=(lifeline, child), daemon=True).start()
    with suppress(ConnectionError):
        os.write(lifeline, b"!")
    status = os.waitpid(child, 0)[1]
    with suppress(ConnectionError):
        os.write(lifeline, struct.pack("i", status))
    os._exit(0)


def fork_interpreters() -> None:
    """Returns in each interpreter. The server itself exits when nobody can ask any more."""
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    server = socket.socket(fileno=SOCKET)
    while True:
        _, descriptors, _, _ = socket.recv_fds(server, 1, 3)
        if not descriptors:
            os._exit(0)
        if os.fork() == 0:
            break
        for descriptor in descriptors:
            os.close(descriptor)

    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    requests, stacks, lifeline = descriptors
    if child := os.fork():
        server.close()
        os.close(requests)
        _watch(lifeline, child)
    os.dup2(requests, server.detach())
    os.dup2(stacks, trace.DESCRIPTOR)
    for descriptor in descriptors:
        os.close(descriptor)
