"""Holds a function and its gradients to a reference."""

import torch


def check(function, reference, inputs, tolerance):
    """The reference gets the same inputs in fp32. Errors are relative to the root mean square."""
    results = []
    for compute, convert in (function, torch.clone), (reference, torch.Tensor.float):
        leaves = {name: convert(t).detach().clone().requires_grad_() for name, t in inputs.items()}
        output = compute(**leaves)
        torch.manual_seed(1)
        output.backward(torch.randn(output.shape, device="cuda").bfloat16().to(output.dtype))
        results.append({"output": output} | {f"d{name}": t.grad for name, t in leaves.items()})
    for name, expected in results[1].items():
        error = ((results[0][name].float() - expected).norm() / expected.norm()).item()
        print(f"{name}: {error:.1e}")
        assert error < tolerance, name
