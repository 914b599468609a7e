"""Mistakes that kernel authors make, as edits to plain CUDA kernels.

An edit replaces an expression, wherever it stands. `needs` is what a case must have to show the
mistake: `axis=value`, or an axis that is off its default.
"""

from typing import NamedTuple


class Bug(NamedTuple):
    name: str
    needs: str
    edits: dict[str, str]
    suite: str = "smoke"


class Kernel(NamedTuple):
    name: str
    source: str
    ops: tuple[str, ...]  # a bug is for the first, unless it needs another
    bugs: list[Bug]


def softmax_bugs(sum_of_values: str) -> list[Bug]:
    """Those of the online softmax, which both attention kernels spell alike."""
    maximum, total = "fmaxf(largest, score)", "total * shrink + weight"
    capped = "options.softcap * tanhf(score / options.softcap)"
    slope, sink = "options.alibi_slopes", "options.sinks"
    return [
        Bug("no_maximum", "scale", {maximum: "0"}),
        Bug("maximum_of_first_key", "scale", {maximum: "isinf(largest) ? score : largest"}),
        Bug("scale_ignored", "scale", {"options.scale": "rsqrtf(p.q.shape[p.q.rank - 1])"}),
        Bug("scale_left_out", "", {"options.scale": "1"}),
        Bug("scores_in_16_bits", "scale", {"expf(score - next)": "expf(rounded(score) - next)"}),
        Bug("exp2_without_log2e", "", {"expf(score - next)": "exp2f(score - next)"}),
        Bug("output_not_rescaled", "", {"sums[i] * shrink": "sums[i]"}),
        Bug("total_not_rescaled", "", {total: "total + weight"}),
        Bug("sums_in_16_bits", "inputs=flat", {sum_of_values: f"rounded({sum_of_values})"}),
        Bug("total_in_16_bits", "inputs=flat", {total: f"rounded({total})"}),
        Bug("lse_without_maximum", "", {"largest + logf(total)": "logf(total)"}),
        Bug("lse_in_base_2", "", {"logf(total)": "log2f(total)"}),
        Bug("window_ignored", "window", {"max(0, position - options.window + 1)": "0"}),
        Bug(
            "window_one_too_wide",
            "window",
            {"position - options.window + 1": "position - options.window"},
        ),
        Bug("softcap_ignored", "softcap", {capped: "score"}),
        Bug("softcap_not_divided", "softcap", {"score / options.softcap": "score"}),
        Bug(
            "tanh_overflows",
            "softcap scale",
            {"tanhf(score / options.softcap)": "naive_tanh(score / options.softcap)"},
            "full",
        ),
        Bug("alibi_ignored", "alibi", {slope: "hr_tensor{}"}),
        Bug("sinks_ignored", "sinks", {sink: "hr_tensor{}"}),
    ]


_OFFSET = "token * tensor.stride[0]"
_GROUP = "int(p.q.shape[1] / p.k.shape[1])"
_POSITION = "kv_len - (q_range[1] - token)"
_END = "options.causal ? position + 1 : kv_len"
_SINK = "per_head(options.sinks, head, -INFINITY)"
_V = "row_of<T>(p.v, k_range[0] + key, kv_head)"
_LSE = "row_of<float>(p.lse, token, head)"
_KERNEL = "p.q.dtype == HR_F16 ? attention<half> : attention<nv_bfloat16>"

PREFILL = [
    *softmax_bugs("sums[i] * shrink + weight * float(v[i])"),
    Bug(
        "maximum_starts_at_0",
        "scale=16",
        {_SINK: "0", "total * shrink": "key ? total * shrink : 0"},
    ),
    Bug("empty_row_is_nan", "kv_len=20", {"sums[i] / total": "end > 0 ? sums[i] / total : NAN"}),
    Bug("empty_row_has_finite_lse", "kv_len=20", {"-INFINITY": "-1e30F"}),
    # Masks and lengths.
    Bug("always_causal", "causal=false", {"options.causal": "true"}),
    Bug("never_causal", "", {"options.causal": "false"}),
    Bug("own_key_masked", "", {"position + 1": "position"}),
    Bug("next_key_seen", "", {"position + 1": "min(position + 2, kv_len)"}),
    Bug("mask_aligned_top_left", "kv_len", {_POSITION: "min(query, kv_len - 1)"}),
    Bug("last_key_dropped", "causal=false", {_END: "min(kv_len - 1, position + kv_len)"}),
    Bug(
        "partial_tile_of_keys_dropped", "kv_len", {"key < end": "key < min(end, kv_len / 32 * 32)"}
    ),
    Bug(
        "partial_tile_of_queries_dropped",
        "kv_len",
        {"token >= q_range[1]": "token >= q_range[1] || query >= p.max_q_len / 32 * 32"},
    ),
    Bug("longest_length_for_all", "ragged", {"k_range[1] - k_range[0]": "p.max_kv_len"}),
    Bug("query_past_the_end", "ragged", {"token >= q_range[1]": "token > q_range[1]"}),
    Bug("keys_start_with_the_queries", "ragged", {"k_range[0] + key": "q_range[0] + key"}),
    Bug("keys_of_sequence_0", "batch causal=false", {"k_range[0] + key": "key"}),
    # Heads, channels and addresses.
    Bug("kv_heads_interleaved", "q_heads=24", {f"head / {_GROUP}": "head % int(p.k.shape[1])"}),
    Bug("kv_head_0_for_all", "q_heads=24", {f"head / {_GROUP}": "0"}),
    Bug(
        "group_is_a_power_of_2",
        "q_heads=24",
        {f"head / {_GROUP}": f"head >> (32 - __clz({_GROUP} - 1))"},
    ),
    Bug(
        "group_of_at_most_8",
        "q_heads=24",
        {f"head / {_GROUP}": f"min(head / min({_GROUP}, 8), int(p.k.shape[1]) - 1)"},
    ),
    Bug("offset_in_int", "layout=spread", {_OFFSET: f"int32_t({_OFFSET})"}),
    Bug(
        "bytes_in_unsigned",
        "layout=spread",
        {_OFFSET: f"int64_t(uint32_t({_OFFSET} * sizeof(T)) / sizeof(T))"},
    ),
    Bug("offset_in_unsigned", "layout=spread_far", {_OFFSET: f"uint32_t({_OFFSET})"}, "full"),
    Bug(
        "heads_taken_as_dense",
        "layout=padded",
        {"tensor.stride[1]": "tensor.rank == 3 ? tensor.shape[2] : tensor.stride[1]"},
    ),
    Bug(
        "tokens_taken_as_dense",
        "layout",
        {"tensor.stride[0]": "tensor.rank > 1 ? tensor.shape[1] * tensor.stride[1] : 1"},
    ),
    Bug(
        "v_has_the_strides_of_k",
        "v_dim head_dim=128",
        {_V: "row_of<T>(p.v, 0, 0) + (k - row_of<T>(p.k, 0, 0))"},
    ),
    Bug(
        "lse_by_head_first",
        "scale=16",
        {_LSE: "row_of<float>(p.lse, 0, 0) + head * p.lse.shape[0] + token"},
    ),
    Bug("v_dim_is_head_dim", "v_dim head_dim=128", {"i < v_dim": "i < p.q.shape[2]"}),
    Bug("channel_tail_dropped", "head_dim=80", {"i < length": "i < length / WARP * WARP"}),
    Bug("channels_past_128_dropped", "head_dim=256", {"i < length": "i < min(length, 128)"}),
    Bug("half_the_lanes_summed", "", {"WARP / 2": "WARP / 4"}),
    Bug("bf16_read_as_f16", "dtype", {_KERNEL: "+attention<half>"}, "full"),
    Bug(
        "scale_from_v_dim",
        "v_dim head_dim=128",
        {"options.scale": "options.scale * sqrtf(float(p.q.shape[2]) / v_dim)"},
    ),
    # Options.
    Bug("alibi_from_query_index", "alibi", {"abs(position - key)": "abs(query - key)"}),
    Bug(
        "alibi_is_scaled",
        "alibi",
        {"slope * abs(position - key)": "options.scale * slope * abs(position - key)"},
    ),
    Bug(
        "alibi_without_abs", "alibi causal=false", {"abs(position - key)": "position - key"}, "full"
    ),
    Bug(
        "slope_of_kv_head",
        "alibi kv_heads",
        {"per_head(options.alibi_slopes, head, 0)": "per_head(options.alibi_slopes, kv_head, 0)"},
        "full",
    ),
    Bug("sink_of_head_0", "sinks", {_SINK: "per_head(options.sinks, 0, -INFINITY)"}),
    Bug("sink_is_scaled", "sinks", {_SINK: f"options.scale * {_SINK}"}),
    Bug(
        "empty_row_loses_its_sink",
        "sinks kv_len=0",
        {"largest + logf(total)": "end > 0 ? largest + logf(total) : -INFINITY"},
        "full",
    ),
]

_PAGE = "page * cache.stride[0]"
_MLA = "op=mla_decode"

DECODE = [
    *softmax_bugs("sums[i] * shrink + weight * load(p.v_cache, v + i)"),
    # Pages.
    Bug("page_table_ignored", "", {"pages[key / page_size]": "key / page_size"}),
    Bug("pages_of_sequence_0", "batch", {"sequence * p.page_table.stride[0]": "0"}),
    Bug("page_size_fixed_at_16", "page_size", {"key % page_size": "key % 16"}),
    Bug(
        "page_size_is_a_power_of_2",
        "page_size=3",
        {"key % page_size": "key & (page_size - 1)"},
        "full",
    ),
    Bug(
        "page_id_in_16_bits",
        "pool_pages",
        {"pages[key / page_size]": "uint16_t(pages[key / page_size])"},
    ),
    Bug("offset_in_int", "pool_pages", {_PAGE: f"int32_t({_PAGE})"}),
    Bug("offset_in_unsigned", "pool_pages", {_PAGE: f"uint32_t({_PAGE})"}),
    Bug(
        "slots_taken_as_dense",
        "layout=padded",
        {"cache.stride[1]": "cache.shape[2] * cache.shape[3]"},
    ),
    # Lengths and heads.
    Bug("last_key_dropped", "", {"position + 1 - first": "position - first"}),
    Bug(
        "whole_last_page_read",
        "page_size",
        {"position + 1 - first": "(position / page_size + 1) * page_size - first"},
    ),
    Bug("longest_length_for_all", "ragged", {"element<int>(p.kv_lens, sequence)": "p.max_kv_len"}),
    Bug(
        "empty_sequence_is_nan",
        "ragged batch=4",
        {"merged[i] * p.v_scale": "kv_len ? merged[i] * p.v_scale : NAN"},
    ),
    Bug("tokens_share_a_position", "q_len", {"kv_len - q_len + query": "kv_len - 1"}),
    Bug("kv_heads_interleaved", "q_heads=24", {"head / group": "head % kv_heads"}),
    Bug("group_is_a_power_of_2", "q_heads=24", {"head / group": "head >> (32 - __clz(group - 1))"}),
    Bug(
        "group_of_at_most_8",
        "q_heads=24",
        {"head / group": "min(head / min(group, 8), kv_heads - 1)"},
    ),
    Bug(
        "group_of_at_most_16",
        "q_heads=40",
        {"head / group": "min(head / min(group, 16), kv_heads - 1)"},
        "full",
    ),
    # Splits and the e4m3 cache.
    Bug("merge_has_no_maximum", "splits", {"fmaxf(merged_lse, lse)": "0"}),
    Bug("last_split_dropped", "splits", {"split < splits": "split < max(1, splits - 1)"}),
    Bug("remainder_of_splits_dropped", "splits=7", {"visible + splits - 1": "visible"}, "full"),
    Bug("empty_split_merged", "splits=64", {"begin >= end": "visible == 0"}, "full"),
    Bug("k_scale_ignored", "kv_dtype", {"p.k_scale": "1"}),
    Bug("v_scale_is_k_scale", "kv_dtype", {"p.v_scale": "p.k_scale"}),
    # MLA.
    Bug("mla_scale_ignored", f"{_MLA} scale", {"options.scale": "rsqrtf(head_dim)"}),
    Bug("mla_no_maximum", f"{_MLA} scale", {"fmaxf(largest, score)": "0"}),
    Bug("mla_rope_left_out", _MLA, {"i < head_dim": "i < v_dim"}),
    Bug("mla_value_ends_the_key", _MLA, {"v + i": "v + head_dim - v_dim + i"}),
    Bug("mla_offset_in_unsigned", f"{_MLA} pool_pages", {_PAGE: f"uint32_t({_PAGE})"}),
    Bug("mla_tokens_share_a_position", f"{_MLA} q_len", {"kv_len - q_len + query": "kv_len - 1"}),
    Bug(
        "mla_longest_length_for_all",
        f"{_MLA} ragged",
        {"element<int>(p.kv_lens, sequence)": "p.max_kv_len"},
    ),
    Bug("mla_pages_of_sequence_0", f"{_MLA} batch", {"sequence * p.page_table.stride[0]": "0"}),
]

_UPDATE = "decay * state[n] + step * x * load(p.b, b + n)"
_SOFTPLUS = "fmaxf(step, 0) + log1pf(expf(-fabsf(step)))"
_INITIAL = "state_row(p.initial_state, sequence, head, channel)"
_SLOT = "sequence * state.stride[0]"
_STEP = "op=ssm_step"

MAMBA = [
    # The formula.
    Bug("a_taken_as_a_log", "", {"element<float>(p.a, head)": "-expf(element<float>(p.a, head))"}),
    Bug("rate_of_head_0", "groups", {"element<float>(p.a, head)": "element<float>(p.a, 0)"}),
    Bug("bias_ignored", "", {"of_head(p.dt_bias, head, 0)": "0"}),
    Bug("skip_ignored", "", {"skip * x": "0"}),
    Bug("skip_defaults_to_1", "d_skip=false", {"of_head(p.d, head, 0)": "of_head(p.d, head, 1)"}),
    Bug("softplus_always", "dt_softplus=false", {"p.dt_softplus": "true"}),
    Bug("softplus_overflows", "inputs=edges z", {_SOFTPLUS: "log1pf(expf(step))"}),
    Bug("input_not_times_step", "", {"step * x": "x"}),
    Bug("output_before_update", "", {"updated * load(p.c, c + n)": "state[n] * load(p.c, c + n)"}),
    Bug("gate_is_a_sigmoid", "z", {"z / (1 + expf(-z))": "1 / (1 + expf(-z))"}),
    Bug("state_in_16_bits", "inputs=flat", {_UPDATE: f"rounded({_UPDATE})"}),
    # Chunks, sequences, groups and addresses.
    Bug(
        "state_lost_at_256",
        "seq_len=300",
        {"decay * state[n]": "token - begin == 256 ? 0 : decay * state[n]"},
    ),
    Bug("partial_chunk_dropped", "", {"token < end": "token < begin + (end - begin) / 8 * 8"}),
    Bug("initial_state_ignored", "initial_state", {"p.initial_state.rank": "0"}),
    Bug(
        "initial_state_of_sequence_0",
        "initial_state batch",
        {_INITIAL: "state_row(p.initial_state, 0, head, channel)"},
    ),
    Bug(
        "sequences_taken_as_equal",
        "ragged",
        {"element<int>(p.cu_seqlens, sequence)": "sequence * p.max_seq_len"},
    ),
    Bug(
        "empty_sequence_has_no_state",
        "ragged batch=4",
        {"n < state_dim": "n < state_dim && begin < end"},
    ),
    Bug("groups_interleaved", "groups", {"head / (heads / groups)": "head % groups"}),
    Bug("offset_in_int", "layout=spread", {_OFFSET: f"int32_t({_OFFSET})"}),
    Bug("offset_in_unsigned", "layout=spread_far", {_OFFSET: f"uint32_t({_OFFSET})"}, "full"),
    Bug("state_taken_as_dense", "layout=padded", {"state.stride[2]": "state.shape[3]"}),
    # The step.
    Bug("step_state_in_16_bits", _STEP, {_UPDATE: f"rounded({_UPDATE})"}),
    Bug("step_groups_interleaved", f"{_STEP} groups", {"head / (heads / groups)": "head % groups"}),
    Bug("step_softplus_always", f"{_STEP} dt_softplus=false", {"p.dt_softplus": "true"}),
    Bug("step_needs_a_gate", f"{_STEP} batch=3", {"p.z.rank": "1"}),
    Bug("step_state_offset_in_int", f"{_STEP} layout=spread", {_SLOT: f"int32_t({_SLOT})"}),
]

KERNELS = [
    Kernel("prefill", "examples/cuda_plugin/plugin.cu", ("prefill",), PREFILL),
    Kernel("decode", "tests/planted/plain/decode.cu", ("decode", "mla_decode"), DECODE),
    Kernel("mamba", "tests/planted/plain/mamba.cu", ("ssd_scan", "ssm_step"), MAMBA),
]


def op_of(kernel: Kernel, bug: Bug) -> str:
    return next((op for op in kernel.ops if f"op={op}" in bug.needs.split()), kernel.ops[0])
