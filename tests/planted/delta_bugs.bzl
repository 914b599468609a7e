"""The bugs planted in the delta rule's kernels, in the form of bugs.bzl."""

def _host(kernel, source, module, fields = {}):
    return struct(kernel = kernel, source = source, shape = struct(name = module, fields = fields), family = "80")

_PREPARE = _host("delta_mma", "delta/prepare.cu", "prepare")
_WALK = _host("delta_mma", "delta/walk.cu", "k32", {"width": 32})
_STEP = _host("delta_step", "delta/delta_step.cu", "step")

_SCANS = "smoke op=delta_scan"
_STEPS = "smoke op=delta_step"
_TOKEN = "delta/token.cuh"

DELTA_BUGS = {
    # The scan, within a chunk.
    "delta_query_misses_own_key": (_PREPARE, _SCANS, _PREPARE.source, {"return s <= t ? scratch.queries[t][s] * later": "return s < t ? scratch.queries[t][s] * later"}),
    "delta_inverse_drops_one_pair": (_PREPARE, _SCANS, _PREPARE.source, {"if (s < t) sum -=": "if (s < t && t - s < 15) sum -="}),
    "delta_decay_is_divided_by": (_PREPARE, _SCANS, _PREPARE.source, {"fast_exp2(later.level - earlier.level)": "fast_exp2(later.level) * fast_exp2(-earlier.level)"}),
    "delta_levels_in_16_bits": (_PREPARE, _SCANS, _PREPARE.source, {"if (t >= distance) level += before;": "if (t >= distance) level = unpack<F16>(F16::pack(level + before, 0)).x;"}),
    "delta_channel_decay_misses_a_token": (_PREPARE, _SCANS, "delta/channel_gate.cuh", {"until_end.values[0][c] = factors.values[1][c] = late;": "until_end.values[0][c] = late, factors.values[1][c] = 1;"}),

    # The scan, from chunk to chunk.
    "delta_reads_undecayed_state": (_WALK, _SCANS, _WALK.source, {"scale_tokens(recalled, record.read_key);": ""}),
    "delta_chunk_decay_in_bf16": (_WALK, "full op=delta_scan inputs=flat seq_len=4096", _WALK.source, {"scale_rows(state.values, {record.head_decay, record.head_decay});": "const float kept = unpack<BF16>(BF16::pack(record.head_decay, 0)).x;\n  scale_rows(state.values, {kept, kept});"}),
    "delta_f16_updates_pass_through_bf16": (_WALK, _SCANS, _WALK.source, {"  scale_tokens(updates, record.write_key);": "  for (int i = 0; i < 8; i++) updates[i / 4][i % 4] = __uint_as_float(__float_as_uint(updates[i / 4][i % 4]) & 0xffff0000u);\n  scale_tokens(updates, record.write_key);"}),
    "delta_empty_sequence_is_skipped": (_WALK, "known-faults op=delta_scan", _WALK.source, {"  ChunkLoader loader(params, place);": "  if (place.tokens == 0) return;\n  ChunkLoader loader(params, place);"}),
    "delta_key_heads_interleaved": (_WALK, _SCANS, _WALK.source, {"fast_divide(place.head, p.tile_group)": "place.head % (p.tensors.heads.value / p.tile_group.value)"}),
    "delta_waits_for_too_few_copies": (_WALK, _SCANS, _WALK.source, {"copy_wait<kStages - 2>": "copy_wait<kStages - 1>"}),

    # The step.
    "delta_step_state_in_16_bits": (_STEP, _STEPS, _STEP.source, {"    store_global<float4>(target,": "    state[row].x = unpack<F16>(F16::pack(state[row].x, 0)).x;\n    store_global<float4>(target,"}),
    "delta_step_update_in_16_bits": (_STEP, _STEPS, _STEP.source, {"[own]) = update;": "[own]) = unpack<F16>(F16::pack(update.x, update.y));"}),
    "delta_step_decay_in_16_bits": (_STEP, _STEPS, _TOKEN, {"return fast_exp2(g * kLog2E);": "return unpack<F16>(F16::pack(fast_exp2(g * kLog2E), 0)).x;"}),
    "delta_step_epsilon_outside_root": (_STEP, _STEPS, _TOKEN, {"rsqrtf(squares + 1e-6f)": "1 / fmaxf(sqrtf(squares), 1e-6f)"}),
    "delta_step_always_normalizes": (_STEP, _STEPS, _TOKEN, {"return p.qk_l2norm ?": "return true ?"}),
    "delta_step_default_scale": (_STEP, _STEPS, _STEP.source, {"* p.scale;": "* rsqrtf(p.head_dim);"}),
    "delta_step_output_before_update": (_STEP, _STEPS, _STEP.source, {"fmaf(overlap, u, sum)": "sum"}),
    "delta_step_beta_on_v_alone": (_STEP, _STEPS, _STEP.source, {"beta * (v - k_factor * sum)": "(beta * v - k_factor * sum)"}),
    "delta_step_first_gate_for_all": (_STEP, _STEPS, _STEP.source, {"if (p.channel_gate) {": "if (false) {"}),
    "delta_step_lacks_a_barrier": (_STEP, _STEPS, _STEP.source, {"  __syncthreads();\n\n  if (!active) return;": "  if (!active) return;"}),
}

DELTA_CONTROLS = {
    "intact_" + host.kernel + "_" + host.shape.name: (host, cases, host.source, {})
    for host, cases in [(_PREPARE, _SCANS), (_WALK, _SCANS), (_STEP, _STEPS)]
}
