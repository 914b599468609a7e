"""PyTorch's `cuda` device, simulated.

A device tensor is a plain CPU tensor whose storage is marked (tensors/). One of PyTorch's modes
sees each call from Python, and answers or rewrites what names a device (calls/). Another sees each
operator, also in backward passes, and passes on the mark and what is unwritten (operations/).
`torch.cuda` itself is patched (cuda/), and so is `torch.compile` (compiler/).
"""

from .activation import activate
from .context import plain
from .operations.ordering import current_stream
from .tensors.addresses import address_of, region_of, tensor_over
from .tensors.memory import is_on_device
from .tensors.unwritten import first_unwritten, to_host

__all__ = [
    "activate",
    "address_of",
    "current_stream",
    "first_unwritten",
    "is_on_device",
    "plain",
    "region_of",
    "tensor_over",
    "to_host",
]
