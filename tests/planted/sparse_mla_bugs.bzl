"""The bugs planted in the sparse MLA kernels, in the form of bugs.bzl."""

load("//kernels/common:shapes.bzl", "shape")

def _host(kernel, family, **tile):
    return struct(kernel = kernel, source = "sparse_mla/%s.cu" % kernel, shape = shape(576, v_dim = 512, rows = 64, stages = 2, **tile), family = family)

_PORTABLE = _host("sparse_mla_mma", "80", keys = 32, warps = 8, slices = 2)
_HOPPER = _host("sparse_mla_wgmma", "90a", keys = 64, warps = 12)

_SMOKE = "smoke op=sparse_mla"
_PACKED = "known-faults kv_dtype=packed"
_SELECTED = "sparse_mla/selected.cuh"

SPARSE_MLA_BUGS = {
    # Indices.
    "sparse_none_is_a_key_of_zeros": (_PORTABLE, _SMOKE, _SELECTED, {"s[i / 4][i % 4] = -kInfinity;": ";"}),
    "sparse_none_reads_slot_0": (_PORTABLE, _SMOKE, _PORTABLE.source, {"2 * p.head_dim, index >= 0": "2 * p.head_dim, true"}),
    "sparse_stops_at_16_empty_indices": (_PORTABLE, "known-faults op=sparse_mla", _PORTABLE.source, {"SPARSE_WARP_KEYS) == 0) continue;": "SPARSE_WARP_KEYS) == 0) break;"}),
    "sparse_row_runs_into_the_next": (_PORTABLE, _SMOKE, _SELECTED, {"key < block.keys.end ?": "key < (block.keys.end + 31) / 32 * 32 ?"}),
    "sparse_last_index_dropped": (_PORTABLE, _SMOKE, _SELECTED, {"key < block.keys.end ?": "key < block.keys.end - 1 ?"}),
    "sparse_pages_taken_as_dense": (_PORTABLE, "full op=sparse_mla layout=spread", _SELECTED, {"view_at(p.k, page, index - page * p.page_size.value, 0)": "view_at(p.k, 0, index, 0)"}),
    "sparse_sink_in_every_split": (_PORTABLE, _SMOKE, _PORTABLE.source, {"if (block.split == 0)": "if (true)"}),

    # The packed cache.
    "sparse_first_scale_for_all": (_PORTABLE, _PACKED, _PORTABLE.source, {" + chunk / 8 * 4)": ")"}),
    "sparse_scales_cut_to_powers_of_two": (_PORTABLE, _PACKED, _PORTABLE.source, {"T::pack(scale, scale)": "T::pack(scale, scale) & 0xff80ff80"}),
    "sparse_scales_keep_five_bits": (_PORTABLE, _PACKED, _PORTABLE.source, {"T::pack(scale, scale)": "T::pack(scale, scale) + 0x40004 & 0xfff8fff8"}),
    "sparse_rotary_left_out": (_PORTABLE, _PACKED, _PORTABLE.source, {"shared_at<uint4>(raw + 16 * (kRotaryChunk + own))": "uint4{}"}),

    # Hopper.
    "sparse_copies_not_awaited": (_HOPPER, _SMOKE, "sparse_mla/gather.cuh", {"cp.async.mbarrier.arrive.shared::cta.b64 [%0];": "// %0"}),
    "sparse_shared_sector_takes_own_scale": (_HOPPER, _PACKED, "sparse_mla/gather_packed.cuh", {"__shfl_xor_sync(kAllLanes, scale, 1)": "scale"}),
}

SPARSE_MLA_CONTROLS = {
    "intact_" + host.kernel: (host, "known-faults op=sparse_mla", host.source, {})
    for host in [_PORTABLE, _HOPPER]
}
