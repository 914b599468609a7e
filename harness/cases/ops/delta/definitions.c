#include "harness/cases/ops/delta/delta.h"

#define SHARED_AXES                                                                               \
  [DELTA_HEADS] = {"heads", .fallback = 4, .min = 1, .max = 1 << 20, .sharding = HR_SHARD_SPLIT}, \
  [DELTA_KEY_HEADS] = {"key_heads", .fallback = 4, .min = 1, .max = 1 << 20,                      \
                       .sharding = HR_SHARD_GROUPS},                                              \
  [DELTA_V_DIM] = {"v_dim", .fallback = 64, .min = 1, .max = 1 << 16},                            \
  [DELTA_CHANNEL_GATE] = {"channel_gate", HR_AXIS_BOOLEAN},                                       \
  [DELTA_QK_L2NORM] = {"qk_l2norm", HR_AXIS_BOOLEAN, .fallback = true},                           \
  [DELTA_SCALE] = {"scale", HR_AXIS_REAL, .fallback = 0.125, .min = 1e-6, .max = 1e3}

#define SHARED_MEMBERS                                                                  \
  .size = sizeof(hr_op_definition), .patterns = delta_patterns, .ragged = true,         \
  .tensor_count = DELTA_TENSOR_COUNT, .state_bytes = sizeof(delta_sizes),               \
  .describe = delta_describe, .generate = delta_generate, .bind = delta_bind,           \
  .unit_of = delta_unit_of, .reference = delta_reference, .concurrent_reference = true, \
  .derive = delta_derive, .name_row = delta_name_row

const hr_op_definition delta_scan_definition = {
    SHARED_MEMBERS,
    .name = "delta_scan",
    .axes = {SHARED_AXES, [DELTA_SEQ_LEN] = {"seq_len", .fallback = 128, .max = 1 << 30},
             [DELTA_HAS_INITIAL_STATE] = {"initial_state", HR_AXIS_BOOLEAN}},
    .draw = delta_draw_scan,
    .read_axes = delta_read_scan_axes,
};

/* Every sequence has one token, so `ragged` changes nothing. */
const hr_op_definition delta_step_definition = {
    SHARED_MEMBERS,
    .name = "delta_step",
    .axes = {SHARED_AXES},
    .draw = delta_draw_step,
    .read_axes = delta_read_step_axes,
};
