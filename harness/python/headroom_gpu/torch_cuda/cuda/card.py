"""Questions about the card. `torch.cuda`'s own functions stay, and what they call is replaced."""

import types
import uuid
from typing import Any

import torch

from ..calls.devices import require_first
from ..context import device
from ..patches import Patches, do_nothing

_CUDA_VERSION = "12.8"  # for a CPU build; the first that serves every simulated architecture


def _properties(index: int) -> Any:
    card = device().card
    return types.SimpleNamespace(
        name=card.name,
        gcnArchName=card.name,
        major=card.capability[0],
        minor=card.capability[1],
        total_memory=card.memory_bytes,
        multi_processor_count=card.multiprocessors,
        max_threads_per_block=card.threads_per_block,
        max_threads_per_multi_processor=card.threads_per_multiprocessor,
        regs_per_multiprocessor=card.registers_per_multiprocessor,
        shared_memory_per_block=48 << 10,
        shared_memory_per_block_optin=card.shared_per_block,
        shared_memory_per_multiprocessor=card.shared_per_multiprocessor,
        L2_cache_size=card.l2_bytes,
        warp_size=32,
        is_integrated=0,
        is_multi_gpu_board=0,
        uuid=uuid.uuid5(uuid.NAMESPACE_OID, card.id),
        pci_bus_id=0,
        pci_device_id=0,
        pci_domain_id=0,
    )


def _exchange_device(index: int) -> int:
    require_first(index)
    return -1 if index < 0 else 0


def _maybe_exchange_device(index: int) -> int:
    return _exchange_device(index)  # Dynamo tells the two apart by identity


def install(patches: Patches) -> None:
    patches.set(
        torch.cuda,
        _initialized=True,
        _cached_device_count=1,
        _get_device_properties=_properties,
        _exchange_device=_exchange_device,
        _maybe_exchange_device=_maybe_exchange_device,
    )
    patches.set(
        torch._C,
        _has_cuda=True,
        _cuda_getDeviceCount=lambda: 1,
        _cuda_getDevice=lambda: 0,
        _cuda_setDevice=require_first,
        _cuda_hasPrimaryContext=lambda index: True,
        _cuda_canDeviceAccessPeer=lambda index, peer: False,
        _cuda_getArchFlags=lambda: f"sm_{device().card.cc}",
        _cuda_ipc_collect=do_nothing,
        _cuda_clearCublasWorkspaces=do_nothing,
        _get_accelerator=lambda check=False: torch.device("cuda"),
        _accelerator_getAccelerator=lambda: torch.device("cuda"),
        _accelerator_getDeviceIndex=lambda: 0,
        _accelerator_setDeviceIndex=require_first,
        _accelerator_exchangeDevice=_exchange_device,
        _accelerator_maybeExchangeDevice=_exchange_device,
    )
    patches.set(torch.backends.cudnn.m, is_acceptable=lambda tensor: False)  # type: ignore[attr-defined]
    ranges = ("rangePushA", "rangePop", "rangeStartA", "rangeEnd", "markA")
    patches.set(torch.cuda.nvtx, _nvtx=types.SimpleNamespace(**dict.fromkeys(ranges, do_nothing)))
    patches.set(torch.version, cuda=torch.version.cuda or _CUDA_VERSION)
    torch.get_device_module.cache_clear()
    patches.callback(torch.get_device_module.cache_clear)
