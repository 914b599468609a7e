/* What every plan for a paged cache does: check the problem, split the keys, merge the splits. */
#ifndef KERNELS_DECODE_SPLIT_PLAN_H
#define KERNELS_DECODE_SPLIT_PLAN_H

#include "kernels/decode/merge_plan.h"
#include "kernels/decode/params.h"

typedef struct {
  int rows, keys; /* of a block's tile */
  int resident;   /* blocks on one multiprocessor */
  bool balances;  /* the kernel can take the shares of balanced.cuh */
} split_tiling;

typedef struct {
  decode_params params;
  uint32_t blocks;   /* 0 where there is nothing to compute */
  merge_setup merge; /* for merge_add */
} split_setup;

/* With `latent`, V must be the first channels of K. */
bool split_check(const hr_decode_problem *problem, bool latent, const hr_limits *limits,
                 hr_reason *reason);

/* The rows that share a KV head. */
int64_t split_rows(const hr_decode_problem *problem);

/* Fills in the grid, the parameters and the plan's workspace. Returns false if it cannot. */
bool split_set_up(const hr_decode_problem *problem, split_tiling tiling, const hr_limits *limits,
                  hr_address workspace, split_setup *setup, hr_builder *plan, hr_reason *reason);

/* The parameters that do not depend on how the work is cut up. */
decode_params split_params(const hr_decode_problem *problem);

#endif
