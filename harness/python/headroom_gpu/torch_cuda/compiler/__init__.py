"""`torch.compile` on the simulated device.

Tracing with fake cuda tensors needs a driver, so Dynamo traces CPU tensors, and each node of its
graph is noted as on the device or not (tracing.py). A graph runs wholly on the device (graphs.py),
and Inductor writes Triton kernels for it (inductor.py).
"""
