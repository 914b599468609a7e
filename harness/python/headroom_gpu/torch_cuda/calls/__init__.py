"""Calls of PyTorch from Python that name a device, or ask about one."""
