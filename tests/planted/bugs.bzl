"""The bugs that the suites must catch, as edits to the real kernels."""

load("//kernels/common:shapes.bzl", "shape")

def _host(kernel, source, shape, family = "80"):
    return struct(kernel = kernel, source = source, shape = shape, family = family)

_PREFILL = _host("prefill_mma", "prefill/prefill_mma.cu", shape(64, rows = 128, keys = 64, q_in_registers = True))
_PREFILL_128 = _host("prefill_mma", "prefill/prefill_mma.cu", shape(128, rows = 128, keys = 64))
_DECODE = _host("decode_mma", "decode/decode_mma.cu", shape(64, keys = 128, stages = 3))
_DECODE_128 = _host("decode_mma", "decode/decode_mma.cu", shape(128, keys = 64, stages = 3))
_MERGE = _host("decode_mma", "decode/merge.cu", None)
_DEPENDENT_MERGE = _host("decode_mma", "decode/merge.cu", None, "90")
_MLA = _host("mla_mma", "mla/mla_mma.cu", shape(576, v_dim = 512, keys = 32, slices = 4, stages = 4))
_HOPPER = _host("prefill_wgmma", "prefill/prefill_wgmma.cu", shape(64, rows = 128, keys = 128, warps = 12, stages = 3), "90a")
_HOPPER_MLA = _host("mla_wgmma", "mla/mla_wgmma.cu", shape(576, v_dim = 512, rows = 64, keys = 64, warps = 12, stages = 2), "90a")
_SCAN = _host("ssd_mma", "ssd/ssd_mma.cu", struct(name = "n32", fields = {"state_dim": 32}))
_CARRY = _host("ssd_mma", "ssd/carry.cu", None)
_STEP = _host("ssm_step", "ssd/ssm_step.cu", struct(name = "step", fields = {}))

_CHUNK = "ssd/chunk.cuh"
_LOGITS = "common/logits.cuh"
_MASKS = "common/masks.cuh"
_SOFTMAX = "common/softmax.cuh"
_WARP = "common/warp_attention.cuh"
_PAGED = "decode/paged_attention.cuh"

# name: (host, the part of a suite that catches it, file, edits)
BUGS = {
    # Masks and lengths.
    "dropped_last_key": (_PREFILL, "full causal=false inputs=sweep", _MASKS, {"kv_len) : kv_len}": "kv_len) : kv_len - 1}"}),
    "causal_sees_next_key": (_PREFILL, "smoke inputs=edges", _MASKS, {"min(position + 1, kv_len)": "min(position + 2, kv_len)"}),
    "window_one_too_wide": (_PREFILL, "full window=100", _MASKS, {"own - options.behind,": "own - options.behind - 1,"}),
    "mask_aligned_top_left": (_PREFILL, "smoke inputs=flat", "prefill/rows.cuh", {"first + kv_len - q_len": "first"}),
    "window_edge_unmasked": (_PREFILL, "full window=100", _MASKS, {"all = {newest.begin,": "all = {oldest.begin,"}),
    "tokens_share_a_position": (_DECODE, "full q_len=4 inputs=edges", "decode/rows.cuh", {"kv_len - q_len + token(row)": "kv_len - 1"}),

    # Addresses.
    "wrong_kv_head": (_PREFILL, "smoke kv_heads=2", _PREFILL.source, {"fast_divide(tile.head, p.group)": "tile.head % (p.q_heads.value / p.group.value)"}),
    "offset_in_32_bits": (_DECODE_128, "known-faults pool_pages=131073", "common/params.h", {"i * view.stride[0]": "(int32_t)(i * view.stride[0] / 2) * 2ll"}),
    "v_stride_ignored": (_PREFILL, "full layout=padded", _PREFILL.source, {"(v_tile, p.v, tile": "(v_tile, tensor_view{p.v.data, {p.v.stride[0], 2 * p.v_dim}}, tile"}),
    "pages_taken_in_order": (_DECODE, "smoke kv_heads=1", "decode/rows.cuh", {"(table + 4ll * fast_divide(key, p.page_size))": "(table) + fast_divide(key, p.page_size)"}),
    "padding_stored": (_PREFILL, "full head_dim=40", "prefill/rows.cuh", {"p.v_dim - 16 * slice": "V_DIM"}),
    "zero_weight_on_nan_slot": (_DECODE, "known-faults kv_len=17", _PAGED, {"own < block.keys.end": "own - block.slot_of(own) < block.keys.end"}),

    # The softmax and its options.
    "output_not_rescaled": (_PREFILL, "full inputs=sweep", _WARP, {"rescale_if_raised(out[m], rescale[m]);": ";"}),
    "sum_not_rescaled": (_DECODE, "full inputs=sweep", _SOFTMAX, {"sum[row] *= factor;": ""}),
    "sums_in_16_bits": (_PREFILL, "full inputs=flat", _WARP, {"softmax[m].weigh(s[m], multiplier);": """softmax[m].weigh(s[m], multiplier);
      for (auto &block : out[m]) for (float &x : block) asm("{.reg .b16 h; cvt.rn.f16.f32 h, %0; cvt.f32.f16 %0, h;}" : "+f"(x));"""}),
    "lse_in_base_2": (_PREFILL, "smoke kv_heads=1", _SOFTMAX, {"fast_log2(total)) * kLn2": "fast_log2(total))"}),
    "empty_row_divides_by_zero": (_PREFILL, "full kv_len=70", _SOFTMAX, {"total == 0 ? 0 : v_scale": "v_scale"}),
    "softcap_ignored": (_PREFILL, "smoke softcap=8", _LOGITS, {"fmaf(fast_reciprocal(fmaf(power, 0.5f, 0.5f)), -after, after)": "score * before * after"}),
    "alibi_slope_of_head_0": (_DECODE, "full alibi=true", _LOGITS, {"alibi_slopes + 4ll * head": "alibi_slopes"}),
    "sink_in_every_split": (_DECODE, "full sinks=true splits=2", _PAGED, {"block.split == 0 && key_group == 0": "key_group == 0"}),
    "v_scale_ignored": (_DECODE_128, "smoke kv_dtype=e4m3", "decode/rows.cuh", {"finish(out, p.v_scale,": "finish(out, 1,"}),
    "e4m3_channels_out_of_order": (_DECODE_128, "smoke kv_dtype=e4m3", _PAGED, {"warp.order_channels();": ""}),
    "rope_channels_left_out": (_MLA, "smoke", _PAGED, {"row < block.rows ? p.head_dim": "row < block.rows ? p.v_dim"}),

    # Splits.
    "merge_drops_last_split": (_MERGE, "smoke splits=3", _MERGE.source, {"base + i < splits ?": "base + i < splits - 1 ?"}),
    "merge_reads_empty_splits": (_MERGE, "known-faults splits=8", _MERGE.source, {"weight[i] != 0 ?": "base + i < splits ?"}),
    "merge_does_not_wait": (_DEPENDENT_MERGE, "smoke splits=3", _MERGE.source, {"wait_for_launch_ahead();": ""}),
    "cut_sequences_share_a_slot": (_HOPPER_MLA, "full batch=9", "decode/balanced.cuh", {"merge_first_slot(first_share) +": "first_share +"}),

    # Synchronization.
    "no_barrier_before_v": (_PREFILL_128, "smoke kv_heads=1", _PREFILL.source, {"__syncthreads();  // V is here": "//"}),
    "stage_read_too_early": (_DECODE, "full splits=1", _PAGED, {"wait_until_pending(p.stages - 2)": "wait_until_pending(p.stages - 1)"}),
    "slices_not_awaited": (_MLA, "smoke", _WARP, {"      sync_slices(group);": ""}),

    # Hopper.
    "v_released_while_read": (_HOPPER, "smoke op=prefill kv_len=520", "wgmma_attention/consumer.cuh", {"      wgmma_wait<0>(out);\n      release(buffers.v);": "release(buffers.v); wgmma_wait<0>(out);"}),
    "short_tile_unmasked": (_HOPPER, "full causal=false inputs=normal", _MASKS, {"key >= begin && key + keys <= end": "key + keys <= end"}),
    "box_reaches_nan_slots": (_HOPPER_MLA, "smoke", _HOPPER_MLA.source, {" - max(box_rows - remaining, 0)": "", "distance((key - block.keys.end) & (block.p.box_rows - 1))": "distance(0)"}),
    "halves_keep_own_sums": (_HOPPER_MLA, "smoke", "mla/consumer.cuh", {"softmax.sum[0] = sums.x, softmax.sum[1] = sums.y;": ""}),

    # Mamba-2, inside a chunk.
    "own_token_masked": (_SCAN, "smoke op=ssd_scan inputs=sweep", _CHUNK, {"s <= t ?": "s < t ?"}),
    "padding_decays_the_state": (_SCAN, "known-faults ragged=true seq_len=100 state_dim=16", _SCAN.source, {"done + lane_id() < place.tokens ? d : 0": "d"}),
    "last_token_left_out_of_decay": (_SCAN, "smoke op=ssd_scan inputs=sweep", _CHUNK, {"if (lane == SCAN_CHUNK - 1) whole": "if (lane == SCAN_CHUNK - 2) whole"}),
    "softplus_overflows": (_SCAN, "full seq_len=33 head_dim=64", "ssd/elementwise.cuh", {"fmaxf(sum, 0) + log1pf(expf(-fabsf(sum)))": "log1pf(expf(sum))"}),
    "decay_in_16_bits": (_SCAN, "full inputs=flat seq_len=8192", _CHUNK, {"whole = fast_exp2(high)": "whole = unpack<BF16>(BF16::pack(fast_exp2(high), 0)).x"}),
    "gate_is_a_sigmoid": (_SCAN, "full d_skip=false", "ssd/elementwise.cuh", {"return z * fast_reciprocal": "return fast_reciprocal"}),
    "weights_not_awaited": (_SCAN, "smoke op=ssd_scan inputs=sweep", _SCAN.source, {"__syncthreads();  // the weights": "//"}),

    # Mamba-2, between chunks, segments and heads.
    "state_never_decays": (_SCAN, "smoke op=ssd_scan inputs=sweep", _CHUNK, {"decays.whole * (unit": "(unit"}),
    "segment_keeps_one_decay": (_SCAN, "smoke op=ssd_scan inputs=sweep", _SCAN.source, {"decay *= decays.whole": "decay = decays.whole"}),
    "sequences_share_slots": (_SCAN, "known-faults ragged=true state_dim=16", "ssd/segments.cuh", {"2 * fast_divide(token, p.segment_tokens) + ": ""}),
    "carry_drops_initial_state": (_CARRY, "smoke op=ssd_scan inputs=sweep", _CARRY.source, {"if (tensors.initial_state.data)": "if (false)"}),
    "initial_state_of_sequence_0": (_SCAN, "known-faults ragged=true state_dim=16", _SCAN.source, {"cut ? place.slot : place.sequence": "cut ? place.slot : 0"}),
    "groups_interleaved": (_SCAN, "full heads=6", _SCAN.source, {"fast_divide(head, p.tensors.group)": "head % (p.tensors.heads.value / p.tensors.group.value)"}),
    "token_offset_in_32_bits": (_SCAN, "known-faults layout=spread", "common/params.h", {"i * view.stride[0]": "(int32_t)(i * view.stride[0] / 2) * 2ll"}),

    # Mamba-2, the step.
    "step_state_in_16_bits": (_STEP, "smoke op=ssm_step", _STEP.source, {"  return fmaf(s.x, c.x": "  s.x = unpack<F16>(F16::pack(s.x, 0)).x;\n  return fmaf(s.x, c.x"}),
    "step_sums_half_a_row": (_STEP, "smoke op=ssm_step", _STEP.source, {"bit < team;": "bit < team / 2;"}),
    "step_ignores_bias": (_STEP, "smoke op=ssm_step", _STEP.source, {"per_head(p.dt_bias, head)": "0"}),
}

# Each host rebuilt with no edit. These must pass, or the bugs' failures would prove nothing.
CONTROLS = {
    "intact_%d" % index: (host, "smoke", host.source, {})
    for index, host in enumerate([_PREFILL, _PREFILL_128, _DECODE, _DECODE_128, _MERGE, _DEPENDENT_MERGE, _MLA, _HOPPER, _HOPPER_MLA, _SCAN, _CARRY, _STEP])
}

# Still right, but with bank conflicts, under the real kernel's name. It serves head dims up to 64,
# with fewer than 512 queries, from 8.0 on.
UNSWIZZLED = {"prefill_mma": (_PREFILL, "smoke", "common/tile.cuh", {"(chunk ^ row % 8)": "chunk"})}
