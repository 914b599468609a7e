"""The bugs planted in Hopper's prefill kernels, dense and paged, in the form of bugs.bzl."""

load("//kernels/common:shapes.bzl", "shape")

_DENSE = struct(
    kernel = "prefill_wgmma",
    source = "prefill/prefill_wgmma.cu",
    shape = shape(64, rows = 128, keys = 128, warps = 12, stages = 3),
    family = "90a",
)

_PAGED = struct(
    kernel = "paged_wgmma",
    source = "paged_prefill/paged_wgmma.cu",
    shape = shape(64, rows = 128, keys = 128, warps = 12, stages = 4),
    family = "90a",
)

_CONSUMER = "wgmma_attention/consumer.cuh"
_ROWS = "paged_prefill/row_loader.cuh"
_TEAM = "wgmma_attention/team.cuh"
_TILE = "wgmma_attention/packed_tile.cuh"

_MIXED = "full op=paged_prefill "
_PAIRS = "smoke op=prefill kv_len=520"
_SPLITS = "smoke op=prefill kv_len=1024"

HOPPER_PREFILL_BUGS = {
    # Packed heads.
    "packed_heads_share_a_sink": (_DENSE, _SPLITS, _TILE, {"{upper.head, lower.head}": "{head, head}"}),

    # Splits.
    "sink_in_every_block": (_DENSE, _SPLITS, _CONSUMER, {" && tile.split == 0": ""}),
    "splits_overlap": (_DENSE, _SPLITS, _TILE, {"keys.end - keys_each)": "keys.end - keys_each - 1)"}),
    "letters_not_awaited": (_DENSE, _SPLITS, _TEAM, {"cluster_sync();  // the letters are here": "", "  cluster_sync();\n  cluster_sync();": "cluster_sync();"}),
    "letters_not_rescaled": (_DENSE, _SPLITS, _TEAM, {"factor[i / 2] * part[i]": "part[i]"}),
    "teams_share_a_part": (_DENSE, "full op=prefill kv_len=4096", _DENSE.source, {"split >> c.team / 2": "split >> c.team"}),

    # Pairs.
    "pair_frees_only_its_own": (_DENSE, _PAIRS, _CONSUMER, {"cluster_rank() ^ 1": "cluster_rank()"}),
    "pair_leaves_early": (_DENSE, _PAIRS, _DENSE.source, {"if (paired) cluster_sync();": ""}),

    # The lazy softmax.
    "peak_lags_past_f16": (_DENSE, _PAIRS, "common/softmax.cuh", {"kLazySlack = 8": "kLazySlack = 24"}),
    "raised_peak_not_applied": (_DENSE, _PAIRS, _CONSUMER, {"rescale_if_raised(out, rescale);": ""}),

    # The paged cache.
    "box_passes_the_length": (_PAGED, _MIXED + "page_size=64", _PAGED.source, {"readable.covers(tile_key, KEYS)": "readable.meets(tile_key, KEYS)"}),
    "row_copies_not_awaited": (_PAGED, _MIXED + "page_size=5", _ROWS, {"cp.async.mbarrier.arrive.shared::cta.b64 [%0];": ""}),
    "widened_rows_not_fenced": (_PAGED, _MIXED + "kv_dtype=e4m3", _ROWS, {"  fence_for_async_units();": ""}),

    # Mixed batches and their masks.
    "first_slot_goes_astray": (_PAGED, _MIXED + "page_size=64", "paged_prefill/tile_slots.cuh", {"ROWS) <= slot": "ROWS) < slot"}),
    "claim_not_awaited": (_PAGED, _MIXED + "batch=140", _PAGED.source, {"barrier_sync(kFirstFreeBarrier, kWarpgroupThreads);": ""}),
    "empty_split_left_unwritten": (_PAGED, _MIXED + "splits=3", _PAGED.source, {"dismiss(piece.tile);": ""}),
    "chunk_sees_key_before": (_PAGED, _MIXED + "chunk=100", "common/masks.cuh", {"behind, chunk_begin)": "behind, max(chunk_begin - 1, 0))"}),
    "drafts_start_one_late": (_PAGED, _MIXED + "tree=true", _CONSUMER, {"{tile.position, tile.kv_len}": "{tile.position + 1, tile.kv_len}"}),
}

HOPPER_PREFILL_CONTROLS = {"intact_paged_wgmma": (_PAGED, _MIXED + "batch=6", _PAGED.source, {})}
