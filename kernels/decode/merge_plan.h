/* Plans the launch that merges the results of a kernel that split its keys. */
#ifndef KERNELS_DECODE_MERGE_PLAN_H
#define KERNELS_DECODE_MERGE_PLAN_H

#include "kernels/common/plans.h"
#include "kernels/decode/merge_params.h"

typedef struct {
  tensor_view out, lse; /* [sequence, token, head] */
  int64_t sequences, q_len, q_heads, v_dim, splits;
  hr_dtype dtype;
} merge_job;

/* A zeroed one merges nothing. */
typedef struct {
  merge_params params;
  /* Where the main kernel writes, by [sequence, token, head]: each split's normalized f32 output,
   * and its log-sum-exp. A split whose log-sum-exp is -inf need write no output. */
  tensor_view partial_out, partial_lse;
  uint32_t warps;
  uint64_t bytes; /* of the workspace */
} merge_setup;

/* Lays the partial results out from `workspace`, a multiple of 32. False if there are too many. */
bool merge_set_up(const merge_job *job, hr_address workspace, merge_setup *setup,
                  hr_reason *reason);

/* Likewise for the sequences that balanced.cuh cuts into `shares`. The job's `sequences` and
 * `splits` are not used. */
bool merge_set_up_cuts(const merge_job *job, int shares, hr_address workspace, merge_setup *setup,
                       hr_reason *reason);

/* Adds the merge after the main launch. From 9.0 on, it is a dependent launch. */
hr_status merge_add(const merge_setup *setup, const hr_limits *limits, hr_builder *plan,
                    hr_reason *reason);

#endif
