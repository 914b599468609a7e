/* Where the plans cut the keys. All sequences are cut at one length, so long ones get more
 * blocks. */
#ifndef KERNELS_PAGED_PREFILL_SPLITS_H
#define KERNELS_PAGED_PREFILL_SPLITS_H

#include "kernels/api/hr_paged_prefill.h"
#include "kernels/common/plans.h"

typedef struct {
  int rows, keys; /* of a tile */
  int64_t slots;  /* places for tiles of rows, for each KV head; some stay empty */
} paged_tiling;

typedef struct {
  int64_t count;
  int keys; /* in each but the last, which takes all that remain */
} paged_splits;

/* As many as the problem forces, or else the fewest that keep the device busy. */
paged_splits paged_choose_splits(const hr_paged_prefill_problem *problem, paged_tiling tiling,
                                 const hr_limits *limits);

#endif
