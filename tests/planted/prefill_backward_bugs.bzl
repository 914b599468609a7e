"""The bugs planted in the kernels of attention's backward pass, in the form of bugs.bzl."""

load("//kernels/common:shapes.bzl", "shape")

def _host(kernel, source, shape = None, family = "80"):
    return struct(kernel = "prefill_backward_" + kernel, source = "prefill_backward/" + source, shape = shape, family = family)

_MMA = _host("mma", "prefill_backward_mma.cu", shape(64, rows = 64, keys = 128, warps = 8, stages = 2))
_HOPPER = _host("wgmma", "prefill_backward_wgmma.cu", shape(64, rows = 128, keys = 128, warps = 12, stages = 2), "90a")
_PREPARE = _host("mma", "prepare.cu")
_FINISH = _host("mma", "finish.cu")

_GRADIENTS = "prefill_backward/gradients.cuh"
_SUMS = "prefill_backward/dq_sums.cuh"
_TILES = "prefill_backward/tiles.cuh"

_GROUPS = "full op=prefill_backward q_len=141"
_RAGGED = "full op=prefill_backward q_len=71"
_OPTIONS = "full op=prefill_backward q_len=72"
_OFFSET = "full op=prefill_backward q_len=73"
_PARTS = "full op=prefill_backward q_len=261"
_TURNS = "full op=prefill_backward q_len=500"

PREFILL_BACKWARD_BUGS = {
    # Heads and widths.
    "dk_from_the_wrong_group": (_HOPPER, _GROUPS, _HOPPER.source, {"key, keys.kv_head, 0)": "key, (keys.kv_head + (&whole == &p.dk)) % p.kv_heads.value, 0)"}),
    "dk_from_one_head_of_the_group": (_MMA, _GROUPS, _MMA.source, {"dk.template add": "if (tile.head == keys.first_head) dk.template add"}),
    "last_part_of_the_group_dropped": (_FINISH, _PARTS, _FINISH.source, {"part < p.parts.value": "part < p.parts.value - 1"}),
    "delta_as_wide_as_the_key": (_PREPARE, _RAGGED, _PREPARE.source, {"2 * p.v_dim": "2 * p.head_dim"}),
    "dout_as_wide_as_the_key": (_MMA, _RAGGED, _MMA.source, {"p.dout, p.v_dim)": "p.dout, p.head_dim)"}),

    # Factors.
    "softcap_factor_missing": (_MMA, _OPTIONS, _GRADIENTS, {"*= fmaf(-tanh, tanh, 1)": "*= 1"}),
    "alibi_distance_of_the_upper_row": (_HOPPER, _OPTIONS, _GRADIENTS, {" - i % 4 / 2 * 8": ""}),
    "dq_not_scaled": (_FINISH, _GROUPS, _FINISH.source, {" * p.scale": ""}),
    "dsinks_of_one_sequence": (_FINISH, _RAGGED, _FINISH.source, {"tile < tiles;": "tile < p.query_tiles.value;"}),
    "row_without_keys_gives_nan": (_PREPARE, _OPTIONS, _PREPARE.source, {"if (lse == -kInfinity) lse": "if (!exists) lse"}),

    # Partial tiles and masks.
    "partial_query_tile_skipped": (_MMA, _GROUPS, _TILES, {"kv_len - 1 - begin) / kRows + 1": "kv_len - begin) / kRows"}),
    "partial_key_tile_unmasked": (_HOPPER, _OFFSET, _HOPPER.source, {"if (key >= 0 && all": "if (all", "own >= 0 ?": "true ?"}),
    "window_hides_its_oldest_key": (_HOPPER, _TURNS, _TILES, {"min(options.behind, s.kv_len": "min(options.behind - 1, s.kv_len"}),

    # Accumulators.
    "dq_sums_not_cleared": (_PREPARE, _GROUPS, _PREPARE.source, {"store_global<uint4>(sums + byte, {});": ""}),
    "dq_accumulator_not_cleared": (_HOPPER, _GROUPS, _HOPPER.source, {"accumulate || k > 0": "accumulate || k > 0 || kADown"}),

    # Order and synchronization.
    "dq_added_in_any_order": (_MMA, _TURNS, _SUMS, {"if (!p.deterministic) return": "return", "done != earlier": "false"}),
    "turn_awaits_keys_behind_the_window": (_MMA, _TURNS, _TILES, {" - visible_keys(options, oldest, sequence.kv_len).begin": ""}),
    "weights_read_before_written": (_MMA, _GROUPS, _MMA.source, {"__syncthreads();  // P and dS": "//"}),
    "one_copy_of_ds": (_HOPPER, _GROUPS, "prefill_backward/wgmma_buffers.cuh", {" + queries.turn % 2 * kDsBytes": ""}),
    "dq_piece_overwritten_while_read": (_HOPPER, _GROUPS, "prefill_backward/dq_bulk.cuh", {"cp.async.bulk.wait_group.read 0;": ""}),
}

PREFILL_BACKWARD_CONTROLS = {
    "intact_backward_%d" % index: (host, cases, host.source, {})
    for index, (host, cases) in enumerate([(_MMA, _TURNS), (_HOPPER, _TURNS), (_PREPARE, _RAGGED), (_FINISH, _PARTS)])
}
