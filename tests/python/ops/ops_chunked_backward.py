"""Mamba-2's backward pass as other correct kernels compute it, with their roundings."""

import torch
import torch.nn.functional as F


def _states(first, values, keys, weights, decays, rounded, round_keys):
    """The state before each chunk, rounded, and the one after the last."""
    if round_keys:
        keys = rounded(keys * weights[..., None])
    else:
        values = rounded(values * weights[..., None])
    states = [first]
    for added, decay in zip(values.mT @ keys, decays, strict=True):
        states.append(decay[:, None, None] * states[-1] + added)
    return rounded(torch.stack(states[:-1])), states[-1]


def gradients(inputs, chunk, round_keys):
    """Of one sequence with one group, by name. It takes e as a running sum of differences: of
    dy . y and x . dx, or with `round_keys`, of C . dC and B . dB."""
    dtype, length = inputs["x"].dtype, inputs["x"].shape[1]

    def rounded(tensor):
        return tensor.to(dtype).float()

    def chunks(tensor):  # [chunks, heads, chunk, width]
        padded = F.pad(tensor[0].float(), (0, 0, 0, 0, 0, -length % chunk))
        return padded.unflatten(0, (-1, chunk)).transpose(1, 2)

    def tokens(tensor):
        return tensor.transpose(1, 2).flatten(0, 1)[None, :length]

    biased = inputs["dt"].float() + inputs["dt_bias"]
    d = chunks(F.softplus(biased)[..., None])[..., 0]
    x, B, C, z, dout = (chunks(inputs[name]) for name in ("x", "B", "C", "z", "dout"))
    A, D = inputs["A"][:, None], inputs["D"][:, None, None]
    dy = rounded(dout * F.silu(z))
    level = (d * A).double().cumsum(-1)
    decay = (level[..., None] - level[..., None, :]).exp().tril().float()
    enter, leave = level.exp().float(), (level[..., -1:] - level).exp().float()
    whole = enter[..., -1]
    S, _ = _states(inputs["initial_state"][0], x, B, d * leave, whole, rounded, round_keys)
    backwards = (each.flip(0) for each in (dy, C, enter, whole))
    R, dinitial = _states(inputs["dfinal_state"][0], *backwards, rounded, round_keys)
    R = R.flip(0)

    weights, dscores = C @ B.mT * decay, dy @ x.mT * decay * d[..., None, :]
    y = rounded(weights * d[..., None, :]) @ x + enter[..., None] * (C @ S.mT)
    from_exit = leave[..., None] * (B @ R.mT)
    r_b = rounded(weights).mT @ dy + from_exit
    dC_outside, dB_outside = enter[..., None] * (dy @ S), (d * leave)[..., None] * (x @ R)
    direct = (x * r_b).sum(-1)
    if round_keys:
        dC, dB = rounded(dscores) @ B + dC_outside, rounded(dscores).mT @ C + dB_outside
        differences = (C * dC - B * dB).sum(-1)
    else:
        differences = (dy * rounded(y)).sum(-1) - d * direct
    at_exit = whole * (R * S).sum((-1, -2)) + (d * (x * from_exit).sum(-1)).sum(-1)
    e = differences.flip(-1).cumsum(-1).flip(-1) + at_exit[..., None]
    ddt = tokens(A * e + direct) * biased.sigmoid()
    shared = rounded(dscores.sum(1, keepdim=True))
    slope = z.sigmoid() * (1 + z * (1 - z.sigmoid()))
    per_token = {
        "dx": tokens(d[..., None] * r_b + D * dy),
        "dz": tokens(dout * rounded(y + D * x) * slope),
        "dB": tokens(shared.mT @ C + dB_outside.sum(1, keepdim=True)),
        "dC": tokens(shared @ B + dC_outside.sum(1, keepdim=True)),
        "ddt": ddt,
    }
    return {name: each.to(dtype) for name, each in per_token.items()} | {
        "dA": (d * e).sum((0, 2)),
        "dD": (dy * x).sum((0, 2, 3)),
        "ddt_bias": ddt.sum((0, 1)),
        "dinitial_state": dinitial[None],
    }
