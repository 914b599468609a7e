"""`capture`: names the files, writes them, and bounds their size."""

import ctypes
import json
import os
import struct
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import torch

from headroom_gpu.ops.capturing.contents import Attention, Contents, files_of, placeholder
from headroom_gpu.ops.capturing.hooks import observing

_DTYPES = {
    torch.float16: "F16",
    torch.bfloat16: "BF16",
    torch.float32: "F32",
    torch.float64: "F64",
    torch.int32: "I32",
    torch.bool: "BOOL",
}
_MAX_FILE_BYTES = 8 << 30  # replay's limit
_active = threading.Lock()


@dataclass
class Capture:
    """What a `capture` has seen so far."""

    folder: Path
    calls: int = 0
    files: list[Path] = field(default_factory=list)
    nbytes: int = 0
    untranslated: dict[Path, str] = field(default_factory=dict)  # why replay will give no verdict
    skipped: int = 0  # calls left out for lack of room


@contextmanager
def capture(
    folder: str | os.PathLike[str] = "captured", *, max_bytes: int = 1 << 30
) -> Iterator[Capture]:
    """Saves each scaled_dot_product_attention call, of any thread, for `headroom replay`.

    The folder must hold no replay files yet. Saving stops at the call that would pass `max_bytes`.
    """
    if not max_bytes > 0:
        raise ValueError(f"max_bytes is {max_bytes}; it must be above 0")
    if not _active.acquire(blocking=False):
        raise RuntimeError("a capture is already running, and sees every thread's calls")
    try:
        writer = _Writer(Capture(_new_folder(folder)), max_bytes)
        with observing(writer.save):
            yield writer.seen
    finally:
        _active.release()
    _warn_of_gaps(writer.seen)


def _new_folder(name: str | os.PathLike[str]) -> Path:
    folder = Path(name).expanduser().absolute()
    folder.mkdir(parents=True, exist_ok=True)
    if any(folder.glob("*.safetensors")):
        raise FileExistsError(f"{folder} already holds .safetensors files; name another folder")
    return folder


class _Writer:
    def __init__(self, seen: Capture, max_bytes: int) -> None:
        self.seen = seen
        self._max_bytes = max_bytes
        self._lock = threading.Lock()

    def save(self, call: Attention) -> None:
        if 0 in (call.q.numel(), call.v.size(-1)):
            return  # it has no result
        seen = self.seen
        with self._lock, torch.no_grad(), torch._C._DisableFuncTorch():
            number, seen.calls = seen.calls, seen.calls + 1
            if seen.skipped:
                seen.skipped += 1
                return
            files = files_of(call)
            size = sum(tensor.nbytes for each in files for tensor in each.tensors.values())
            if seen.nbytes + size > self._max_bytes:
                seen.skipped = 1
                files = [placeholder(f"this call and later ones pass max_bytes={self._max_bytes}")]
            elif size > _MAX_FILE_BYTES - (1 << 20):
                files = [placeholder("it is larger than a replay file may be")]
            for suffix, contents in zip(("", "-rest"), files, strict=False):
                self._add(seen.folder / f"{number:05}{suffix}.safetensors", contents)

    def _add(self, path: Path, contents: Contents) -> None:
        _write(path, contents)
        self.seen.files.append(path)
        self.seen.nbytes += path.stat().st_size
        if reason := contents.metadata.get("untranslated"):
            self.seen.untranslated[path] = reason


def _write(path: Path, contents: Contents) -> None:
    header: dict[str, object] = {"__metadata__": contents.metadata}
    tensors = sorted(contents.tensors.items(), key=lambda item: -item[1].element_size())  # aligned
    end = 0
    for name, tensor in tensors:
        offsets = [end, end := end + tensor.nbytes]
        header[name] = {
            "dtype": _DTYPES[tensor.dtype],
            "shape": tensor.shape,
            "data_offsets": offsets,
        }
    text = json.dumps(header).encode()
    text += b" " * (-len(text) % 8)
    with path.open("xb") as file:
        file.write(struct.pack("<Q", len(text)) + text)
        for _, tensor in tensors:
            dense = tensor.contiguous()
            file.write((ctypes.c_char * dense.nbytes).from_address(dense.data_ptr()))


def _warn_of_gaps(seen: Capture) -> None:
    gaps = []
    if seen.calls == 0:
        gaps.append("saw no call of scaled_dot_product_attention")
    if seen.skipped:
        gaps.append(f"left out {seen.skipped} of {seen.calls} calls")
    if seen.untranslated:
        path, reason = next(iter(seen.untranslated.items()))
        count = len(seen.untranslated)
        gaps.append(f"replay will give no verdict on {count} of its files ({path.name}: {reason})")
    if gaps:
        warnings.warn(f"headroom_gpu.capture: {'; '.join(gaps)}", stacklevel=4)
