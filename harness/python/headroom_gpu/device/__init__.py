"""The simulated device. It needs no library but libheadroom."""

from headroom_gpu.device.card import Card, find_card
from headroom_gpu.device.launching import Launcher
from headroom_gpu.device.memory import Buffer, Memory
from headroom_gpu.device.records import Kernel, Launch
from headroom_gpu.device.regions import Region

__all__ = ["Buffer", "Card", "Device", "Kernel", "Launch", "Region", "find_card"]


class Device(Memory, Launcher):
    """Memory, streams and launches. Any thread may call it; calls take turns."""
