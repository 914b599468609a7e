"""A case's inputs, from the harness's layouts to the batched ones that the peers take."""

from typing import Any

import torch

from headroom_gpu import Unsupported

Case = dict[str, Any]

# The axes that the peers are given at one value only.
_PLAIN = {"ragged": False, "tp": 1, "layout": "packed", "softcap": 0, "alibi": False}
_PLAIN |= {"deterministic": False, "dfinal_state": False}
_PLAIN |= {"sinks": False, "d_skip": True, "dt_bias": True, "dt_softplus": True}


def refuse_unless_plain(case: Case) -> None:
    cache = "packed" if case.get("kv_dtype") == "packed" else case["dtype"]
    for axis, plain in (_PLAIN | {"kv_dtype": cache}).items():
        value = case.get(axis, plain)
        if value is None or isinstance(value, torch.Tensor):
            value = value is not None
        if value != plain:
            raise Unsupported(f"scripts/peers.py does not do {axis}={str(value).lower()}")
    if "q_len" in case and not 0 < case["q_len"] <= case["kv_len"]:
        raise Unsupported("scripts/peers.py needs q_len from 1 to kv_len")


class Attention:
    """q, k, v and the output are [batch, tokens, heads, channels]."""

    def __init__(self, case: Case):
        self.case = case
        self.device = case["q"].device
        if case["op"] == "prefill":
            self.q, self.k, self.v = (
                case[name].unflatten(0, (case["batch"], -1)) for name in "qkv"
            )
            return
        self.case = case | {"causal": True}
        self.q = case["q"]
        latent = case["op"] == "mla_decode"
        self.k = self._gather(case["kv_cache" if latent else "k_cache"])
        self.v = self.k[..., : case["v_dim"]] if latent else self._gather(case["v_cache"])

    def _gather(self, pool: torch.Tensor) -> torch.Tensor:
        """The harness's pages end in NaN, which no peer promises to leave unread."""
        positions = torch.arange(self.case["kv_len"], device=self.device)
        size = self.case["page_size"]
        pages = self.case["page_table"][:, positions // size]
        gathered: torch.Tensor = pool[pages.long(), positions % size]
        return gathered

    def visible(self, queries: list[int]) -> torch.Tensor:
        """Which keys each of these queries sees, as [query, key]."""
        case = self.case
        keys = torch.arange(case["kv_len"], device=self.device)
        positions = torch.tensor(queries, device=self.device) + case["kv_len"] - case["q_len"]
        behind = positions[:, None] - keys
        if not case["causal"]:
            return torch.ones_like(behind, dtype=torch.bool)
        seen: torch.Tensor = (behind >= 0) & (behind < (case["window"] or case["kv_len"]))
        return seen

    def paged(self, *tensors: torch.Tensor) -> tuple[torch.Tensor, list[torch.Tensor]]:
        """A shuffled page table, and each tensor as [page, slot, heads, channels]."""
        batch, size = self.case["batch"], self.case["page_size"]
        pages = -(-self.case["kv_len"] // size)
        order = torch.randperm(batch * pages, device=self.device)
        pools = []
        for tensor in tensors:
            padding = (0, 0, 0, 0, 0, pages * size - tensor.shape[1])
            whole = torch.nn.functional.pad(tensor, padding)
            pools.append(whole.reshape(batch * pages, size, *tensor.shape[2:])[order.argsort()])
        return order.int().view(batch, pages), pools

    def lengths(self, length: int) -> torch.Tensor:
        return torch.full((self.case["batch"],), length, dtype=torch.int32, device=self.device)

    def offsets(self, length: int) -> torch.Tensor:
        return length * torch.arange(self.case["batch"] + 1, dtype=torch.int32, device=self.device)


class Sparse:
    """q is [tokens, heads, channels], and the cache [page, slot, 1, channels or bytes]."""

    def __init__(self, case: Case):
        self.case, self.q, self.indices = case, case["q"], case["indices"]
        pool, size = case["kv_cache"], case["page_size"]
        # The other slots hold NaN, which no peer promises to leave unread.
        selected = self.indices[self.indices >= 0].long().unique()
        places = selected // size, selected % size
        self.cache = pool.new_zeros(pool.shape)
        self.cache[places] = pool[places]


class Mamba:
    """x and the output are [batch, tokens, heads, head_dim]; the step has one token."""

    def __init__(self, case: Case):
        tokens = (case["batch"], case.get("seq_len", 1))
        self.x, self.dt, self.b, self.c = (
            case[name].unflatten(0, tokens) for name in ("x", "dt", "B", "C")
        )
        self.z = None if case["z"] is None else case["z"].unflatten(0, tokens)
        self.a, self.d, self.dt_bias = case["A"], case["D"], case["dt_bias"]
        self.state = case["state" if case["op"] == "ssm_step" else "initial_state"]


class Delta:
    """q, k, v and the output are [batch, tokens, heads, channels]; the step has one token."""

    def __init__(self, case: Case):
        tokens = (case["batch"], case.get("seq_len", 1))
        self.case = case
        self.tensors = {
            name: case[name].unflatten(0, tokens) for name in ("q", "k", "v", "g", "beta")
        }
        self.state = case["state" if case["op"] == "delta_step" else "initial_state"]
