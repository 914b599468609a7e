"""Restates a mask as sequences of the op `prefill`, exactly or not at all.

The op has no mask, but it takes any number of sequences, each with its own keys. So a run of
queries that all see the same keys is a sequence, and so is a run in which each sees one key more
than the last. Padding is keys that are left out.
"""

from typing import NamedTuple

import torch
from torch import Tensor

# Sequences that share keys each need a copy. A mask that needs more than this is not translated.
_MOST_COPIES = 4
_UNDERFLOW = 750  # exp of minus this is 0 in float64


class Untranslatable(Exception):
    """The op cannot express the call; the text says why."""


class Sequence(NamedTuple):
    batch: int
    queries: range
    keys: Tensor  # indices


class Problem(NamedTuple):
    """Sequences that can share a file."""

    sequences: list[Sequence]
    causal: bool
    window: int


class _Spans(NamedTuple):
    """One batch entry's query i sees `keys[first[i]:end[i]]`."""

    keys: Tensor
    first: list[int]
    end: list[int]


def visible_keys(mask: Tensor, largest_logit: float) -> Tensor:
    """From a mask that broadcasts to [batch, heads, queries, keys], booleans with no heads."""
    if mask.dtype != torch.bool:
        values, mask = mask.double(), mask == 0
        # A large finite number hides a key as well as -inf, if the query has another to look at.
        faint = (values < -2 * largest_logit - _UNDERFLOW) & mask.any(-1, keepdim=True)
        if not (mask | faint | values.isneginf()).all():
            raise Untranslatable("attn_mask adds a bias, or hides a whole row with finite numbers")
    if not (mask == mask[:, :1]).all():
        raise Untranslatable("attn_mask differs between heads")
    return mask[:, 0]


def translate(
    visible: Tensor | None, diagonal: int | None, batch: int, queries: int, keys: int
) -> list[Problem]:
    """With a `diagonal`, query i also sees no key past i + diagonal. Gives one problem, or a causal
    one and one that is not."""
    if visible is None:
        ends = [keys if diagonal is None else i + diagonal + 1 for i in range(queries)]
        ends = [min(max(end, 0), keys) for end in ends]
        spans = [_Spans(torch.arange(keys, device="cpu"), [0] * queries, ends)] * batch
    else:
        visible = visible.expand(-1, queries, keys)
        distinct = [_spans_of(one if diagonal is None else one.tril(diagonal)) for one in visible]
        spans = distinct * (batch // len(distinct))
    window = _window_of(spans)
    causal: list[Sequence] = []
    full: list[Sequence] = []
    either: list[Sequence] = []
    for index, entry in enumerate(spans):
        start = 0
        while start < queries:
            stop, kind = _causal_run(entry, start, window), causal
            if stop == start + 1:
                stop = _even_run(entry, start)
                kind = (
                    full if stop > start + 1 and entry.end[start] > entry.first[start] else either
                )
            seen = entry.keys[entry.first[start] : entry.end[stop - 1]]
            kind.append(Sequence(index, range(start, stop), seen))
            start = stop
    if sum(len(each.keys) for each in causal + full + either) > _MOST_COPIES * batch * keys:
        raise Untranslatable("attn_mask is none of causal, a window, padding or packed sequences")
    (causal or full).extend(either)
    problems = [Problem(causal, True, window), Problem(full, False, 0)]
    return [
        each._replace(sequences=sorted(each.sequences, key=_place))
        for each in problems
        if each.sequences
    ]


def _place(sequence: Sequence) -> tuple[int, int]:
    return sequence.batch, sequence.queries.start


def _spans_of(visible: Tensor) -> _Spans:
    keys = visible.any(0).nonzero().flatten()
    if len(keys) == 0:
        return _Spans(keys, [0] * len(visible), [0] * len(visible))
    visible = visible[:, keys]
    first = visible.byte().argmax(1)
    end = first + visible.sum(1)
    columns = torch.arange(len(keys), device="cpu")
    if (visible & (columns >= end[:, None])).any():
        raise Untranslatable("attn_mask hides keys between those that a query sees")
    return _Spans(keys, first.tolist(), end.tolist())


def _window_of(spans: list[_Spans]) -> int:
    """The most keys that a query sees, if ever so many slide along by one; else 0."""
    most = max(
        end - first for each in spans for first, end in zip(each.first, each.end, strict=True)
    )
    for _, first, end in spans:
        for i in range(1, len(end)):
            if end[i] - first[i] == most and first[i] - first[i - 1] == end[i] - end[i - 1] == 1:
                return most
    return 0


def _causal_run(spans: _Spans, start: int, window: int) -> int:
    """The end of the queries from `start` that one causal sequence gives their keys."""
    _, first, end = spans
    if first[start] == end[start]:
        return start + 1
    for i in range(start + 1, len(end)):
        earliest = max(first[start], end[i] - window) if window else first[start]
        if (first[i], end[i]) != (earliest, end[i - 1] + 1):
            return i
    return len(end)


def _even_run(spans: _Spans, start: int) -> int:
    """The end of the queries from `start` that see the same keys."""
    _, first, end = spans
    for i in range(start + 1, len(end)):
        if (first[i], end[i]) != (first[start], end[start]):
            return i
    return len(end)
