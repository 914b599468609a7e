"""The Python process that harness/run/python/server.c starts: the server, or a GPU's worker."""

import atexit
import ctypes
import gc
import json
import os
import sys
from collections.abc import Callable
from typing import NoReturn

from headroom_gpu import installation
from headroom_gpu.plugins import trace
from headroom_gpu.plugins.forking import SOCKET, fork_interpreters
from headroom_gpu.plugins.outcomes import Message

_Host = ctypes.CFUNCTYPE(ctypes.c_void_p, ctypes.c_char_p)


class _Answerer:
    """Without a library of the command's release, or PyTorch, it gives the cause as each reply."""

    def __init__(self, release: str, forks: bool) -> None:
        self.answer: Callable[[Message], Message]
        self.parts: Callable[[], list[memoryview]] = list
        try:
            self.library = ctypes.CDLL(str(installation.library()))
            if not self.library.hr_py_is_release(os.fsencode(release)):
                raise OSError("its headroom-gpu is of another release than this command")
            from headroom_gpu.plugins.session import Session, warm_up

            if forks:
                warm_up()
        except (OSError, ImportError) as error:
            reason = f"{sys.executable} cannot run them: {error}"
            self.answer = lambda request: {"status": "unchecked", "reason": reason}
        else:
            session = Session()
            self.answer = session.answer
            self.parts = lambda: [part for copy in session.copies for part in copy.parts]

    def reply_to(self, request: Message) -> tuple[bool, bytes]:
        reply = self.answer(request)
        return reply["status"] == "pass", json.dumps(reply).encode() + b"\n"


def _serve_requests(answerer: _Answerer) -> int:
    with open(SOCKET, "rb", closefd=False) as requests, open(SOCKET, "wb") as replies:
        for line in requests:
            request = json.loads(line.decode(errors="surrogateescape"))
            passed, reply = answerer.reply_to(request)
            replies.write(reply)
            if passed and request["ask"] == "run":
                replies.writelines(answerer.parts())
            replies.flush()
            if passed and request["ask"] == "take_buffers":
                for part in answerer.parts():
                    requests.readinto(part)
    return 0


def _serve_as_worker(answerer: _Answerer) -> int:
    reply = ctypes.create_string_buffer(1)

    def host(request: bytes) -> int:
        nonlocal reply
        reply = ctypes.create_string_buffer(answerer.reply_to(json.loads(request))[1])
        return ctypes.addressof(reply)

    return int(answerer.library.hr_py_serve_as_worker(_Host(host)))


def main() -> NoReturn:
    role, release = sys.argv[1:]
    del sys.argv[1:]
    sys.stdout = sys.stderr  # which is not buffered, so that a crash loses no line
    os.environ.setdefault("OMP_NUM_THREADS", "1")  # the workers already share out the cores
    if role == "server":
        os.dup2(2, trace.DESCRIPTOR)  # so that no library takes that number
    gc.disable()  # collecting would walk all of PyTorch, and copy its pages into each fork
    answerer = _Answerer(release, forks=role == "server")
    gc.freeze()
    gc.enable()
    if role == "server":
        fork_interpreters()
    # Else a process that a plugin has started would hide this one's death.
    os.set_inheritable(SOCKET, False)
    os.register_at_fork(after_in_child=lambda: os.dup2(os.open(os.devnull, os.O_RDWR), SOCKET))
    trace.install()
    code = _serve_requests(answerer) if role == "server" else _serve_as_worker(answerer)
    atexit._run_exitfuncs()
    ctypes.CDLL(None).fflush(None)
    os._exit(code)  # taking PyTorch apart would take a second
