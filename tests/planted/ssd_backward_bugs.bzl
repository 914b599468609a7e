"""The bugs planted in the backward pass of Mamba-2, in the form that bugs.bzl gives."""

def _bug(launch, cases, edits, header = None, suite = "smoke"):
    host = struct(kernel = "ssd_backward_mma", source = "ssd_backward/%s.cu" % launch, shape = None, family = "80")
    return (host, suite + " op=ssd_backward " + cases, "ssd_backward/" + header if header else host.source, edits)

_LONG = "inputs=sweep"
_GATED = "z=true"
_GROUPED = "groups=2"

SSD_BACKWARD_BUGS = {
    # Chunks and lengths.
    "partial_chunk_keeps_decaying": _bug("prepare", _LONG, {"d[i] = live ? step_size<T>(p.forward, dt, bias) : 0;": "d[i] = step_size<T>(p.forward, dt, bias);"}),
    "partial_chunk_never_walked": _bug("states", _LONG, {"(tokens + TILE - 1) / TILE": "tokens / TILE"}),
    "state_gradient_walks_forwards": _bug("states", _LONG, {"side == READER ? turn : chunks - 1 - turn": "turn"}),
    "chunk_decay_lacks_last_token": _bug("states", _LONG, {"[READER][TILE - 1]": "[READER][TILE - 2]"}),
    "chunk_decay_in_bf16": _bug("states", "seq_len=2100 inputs=flat head_dim=16 heads=1", {"whole = decays.through[READER][TILE - 1]": "whole = unpack<BF16>(BF16::pack(decays.through[READER][TILE - 1], 0)).x"}, suite = "full"),
    "dfinal_state_ignored": _bug("states", _LONG, {"if (view.data &&": "if (view.data && walk.side == READER &&"}),
    "own_pair_masked": _bug("channels", _LONG, {"gap >= 0 ?": "gap > 0 ?"}, "pairs.cuh"),

    # Heads, groups and tiles.
    "states_read_group_zero": _bug("states", _GROUPED, {"fast_divide(walk.head, p.forward.group)": "0"}),
    "db_sums_the_first_groups_heads": _bug("columns", _GROUPED, {"first_head = group * p.forward.group.value": "first_head = 0"}),
    "db_lacks_a_set_of_heads": _bug("columns", _GROUPED, {"set < p.sets.value": "set < 1"}),
    "sums_not_cleared_between_heads": _bug("channels", _GROUPED, {
        "token_sums sums[2] = {};": "",
        "int head) {\n  const bool gated": "int head, token_sums (&sums)[2]) {\n  const bool gated",
        "  Stages stages({p, place});": "  Stages stages({p, place});\n  token_sums sums[2] = {};",
        "stages, p, place, head);": "stages, p, place, head, sums);",
    }),
    "dscores_not_summed_over_channels": _bug("channels", "inputs=flat", {"dscores[j][i % 4] +=": "dscores[j][i % 4] ="}, "pairs.cuh"),
    "first_tiles_unit_for_all": _bug("columns", _GATED, {"head, tile, place.column_tile);": "head, 0, 0);"}),

    # The gate.
    "dy_ignores_gate": _bug("prepare", _GATED, {"dout.y * silu(z.y)": "dout.y"}),
    "dz_lacks_second_term": _bug("channels", _GATED, {" * (1 + gate * (1 - open))": ""}),
    "dz_lacks_skip": _bug("channels", _GATED, {"+= skip * other": "+= (place.side == WRITER ? skip : 0) * other"}),

    # ddt and the totals.
    "softplus_slope_missing": _bug("steps", _LONG, {"if (p.forward.dt_softplus) ddt *=": "if (false) ddt *="}),
    "softplus_slope_ignores_bias": _bug("steps", _LONG, {".x + bias);": ".x);"}),
    "e_lacks_passing_state": _bug("steps", _LONG, {"others = passing +": "others ="}),
    "e_counts_own_input": _bug("steps", _LONG, {"others + read[0] + read[1],": "others + read[0] + read[1] + written[0],"}),
    "da_is_of_a_log": _bug("steps", _LONG, {"totals.da);": "totals.da * per_head(p.forward.a, head));"}),
    "da_keeps_one_chunk": _bug("steps", _LONG, {"lanes_sum<32>(own.da)": "lanes_sum<32>(threadIdx.x < 32 ? own.da : 0)"}),
    "dd_in_16_bits": _bug("steps", _LONG, {"totals.dd += reader.direct": "totals.dd += unpack<T>(T::pack(reader.direct, 0)).x"}),
    "ddt_bias_before_the_slope": _bug("steps", _LONG, {"totals.ddt_bias += ddt": "totals.ddt_bias += a * e[i] + direct[i]"}),
    "totals_not_awaited": _bug("steps", _LONG, {"__syncthreads();": ""}),
}

SSD_BACKWARD_CONTROLS = {"intact_ssd_backward": _bug("steps", _LONG, {})}
