"""The bugs planted in the portable kernel of paged_prefill, in the form of bugs.bzl."""

load("//kernels/common:shapes.bzl", "shape")

_HOST = struct(
    kernel = "paged_mma",
    source = "paged_prefill/paged_mma.cu",
    shape = shape(64, rows = 128, keys = 128, warps = 8, stages = 3),
    family = "80",
)

_ROWS = "decode/rows.cuh"
_SLOTS = "paged_prefill/tile_slots.cuh"

_MIXED = "smoke op=paged_prefill splits=2"
_SIBLINGS = "known-faults op=paged_prefill tree=true"
_SPLITS = "known-faults op=paged_prefill splits=2,7"
_TREE = "smoke op=paged_prefill tree=true"

PAGED_MMA_BUGS = {
    # Mixed batches.
    "every_chunk_is_the_longest": (_HOST, _MIXED, _HOST.source, {"q_len = found.q_len;": ""}),
    "tokens_found_by_sequence": (_HOST, _MIXED, _HOST.source, {"origin = found.token;": "origin = sequence;"}),
    "first_row_left_out": (_HOST, _MIXED, _SLOTS, {"first_row = max(end - ROWS, 0);": "first_row = max(end - ROWS, 1);"}),
    "pages_found_by_token": (_HOST, _MIXED, _ROWS, {"view_at(p.page_table, sequence": "view_at(p.page_table, origin"}),
    "too_few_warps_take_rows": (_HOST, _MIXED, _HOST.source, {"(rows - 1) / 16": "(rows - 1) / 32"}),
    "ragged_empty_split_unwritten": (_HOST, _SPLITS, _ROWS, {"if (threadIdx.x < rows) store_global<float>(lse_at(threadIdx.x), -kInfinity);": ""}),

    # Trees.
    "siblings_see_each_other": (_HOST, _SIBLINGS, _HOST.source, {"if (!tree_mask.data) return;": "return;"}),
    "whole_tile_of_drafts_unmasked": (_HOST, _SIBLINGS, _HOST.source, {"if (tree_mask.data) unmasked.end = kv_len - q_len;": ""}),
    "lower_rows_take_the_upper_mask": (_HOST, _TREE, _HOST.source, {"upper + 8": "upper"}),

    # The fp8 cache.
    "e5m2_read_as_e4m3": (_HOST, "full op=paged_prefill kv_dtype=e5m2 head_dim=64", "decode/paged_attention.cuh", {"p.fp8}": "fp8_format_of(false, false)}"}),
}

PAGED_MMA_CONTROLS = {"intact_paged_mma": (_HOST, "smoke op=paged_prefill head_dim=64", _HOST.source, {})}
