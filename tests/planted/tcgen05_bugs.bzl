"""The bugs planted in prefill_tcgen05, in the form of bugs.bzl."""

load("//kernels/common:shapes.bzl", "shape")

_HOST = struct(
    kernel = "prefill_tcgen05",
    source = "prefill/tcgen05/prefill_tcgen05.cu",
    shape = shape(64, rows = 256, keys = 128, warps = 16, stages = 12),
    family = "100f",
)

_BUFFERS = "prefill/tcgen05/buffers.cuh"
_PRODUCTS = "prefill/tcgen05/products.cuh"
_WEIGHTS = "prefill/tcgen05/weights.cuh"
_PAIRS = "common/blackwell/pairs.cuh"

TCGEN05_BUGS = {
    # The softmax.
    "rescaled_only_if_all_rows_rise": (_HOST, "full inputs=sweep kv_len=8192", _WEIGHTS, {"__any_sync": "__all_sync"}),
    "threshold_overflows_f16": (_HOST, "full scale=2", _WEIGHTS, {"raise<kLazySlack>": "raise<24>"}),
    "polynomial_lacks_its_cube": (_HOST, "full kv_len=333 inputs=normal dtype=f16", _PAIRS, {"0.05500891f": "0.0f"}),
    "polynomial_takes_masked_scores": (_HOST, "smoke kv_heads=1", _PAIRS, {"(-127.0f)": "(-kInfinity)"}),
    "mask_bits_one_late": (_HOST, "smoke inputs=edges", _WEIGHTS, {"~from(visible.end)": "~from(visible.end + 1)"}),
    "hidden_part_keeps_scores": (_HOST, "full window=1", _WEIGHTS, {"          write_zeros(part);": ""}),

    # Tensor memory and its products.
    "output_not_cleared": (_HOST, "smoke kv_heads=1", _PRODUCTS, {"!share.first || part > 0": "true"}),
    "halves_share_their_output": (_HOST, "full q_len=257", _BUFFERS, {" + index * V_DIM": ""}),
    "v_read_transposed": (_HOST, "smoke kv_heads=1", "common/blackwell/tcgen05.cuh", {"sums_rows << 16": "0"}),
    "slot_released_while_read": (_HOST, "full inputs=sweep kv_len=8192", _PRODUCTS, {"arrive_after_products(slots.empty())": "slots.empty().arrive()"}),
    "output_read_before_last_product": (_HOST, "smoke kv_heads=1", _PRODUCTS, {"arrive_after_products(half.out_ring.full())": "half.out_ring.full().arrive()"}),

    # With no edit, it must pass.
    "intact_tcgen05": (_HOST, "smoke kv_heads=1", _HOST.source, {}),
}
