"""The peers. Reading this list imports none of them, and no PyTorch."""

import importlib
from types import ModuleType
from typing import NamedTuple

NOT_INSTALLED = "not installed: "  # starts the reason of a peer that cannot be imported
ON_CPU = "HEADROOM_PEERS_ON_CPU"  # a variable; with it, peers get tensors on the CPU


class Peer(NamedTuple):
    module: str
    ops: tuple[str, ...]
    signature: str = ""  # a function that tells it from another package of the same name

    def load(self) -> ModuleType:
        module = importlib.import_module(self.module)
        if self.signature and not hasattr(module, self.signature):
            raise ImportError(f"this {self.module} is another version: it has no {self.signature}")
        return module


_ATTENTION = ("prefill", "decode")
_TRAINING = (*_ATTENTION, "prefill_backward")
_SDPA = Peer("torch.nn.attention", (*_TRAINING, "mla_decode"))

PEERS = {
    "torch_cudnn": _SDPA,
    "torch_flash": _SDPA,
    "torch_efficient": _SDPA,
    # flash-attn-4 installs a `flash_attn` too, which holds only `flash_attn.cute`.
    "flash_attn_2": Peer("flash_attn", _TRAINING, "flash_attn_with_kvcache"),
    "flash_attn_3": Peer("flash_attn_interface", _TRAINING),
    "flashinfer": Peer("flashinfer", _ATTENTION),
    "flash_mla": Peer("flash_mla", ("mla_decode",)),
    "flash_mla_sparse": Peer("flash_mla", ("sparse_mla",), "flash_mla_sparse_fwd"),
    "mamba_ssm_scan": Peer("mamba_ssm.ops.triton.ssd_combined", ("ssd_scan", "ssd_backward")),
    "mamba_ssm_step": Peer("mamba_ssm.ops.triton.selective_state_update", ("ssm_step",)),
    "fla": Peer("fla.ops", ("delta_scan", "delta_step")),
}
