/* How prefill_wgmma shares its work: heads in a tile, and blocks on a tile. */
#ifndef KERNELS_PREFILL_SHARING_H
#define KERNELS_PREFILL_SHARING_H

#include "kernels/common/plans.h"
#include "kernels/common/shapes.h"

typedef struct {
  int pack;       /* query heads in a tile; it divides their group */
  int tokens;     /* in one block's part of a tile */
  bool paired;    /* two blocks take a tile of twice those tokens */
  int splits;     /* of the keys; 1 if paired */
  int team;       /* splits that are added up within a cluster: 1, 2 or 4. It divides `splits` */
  int split_keys; /* in each split but the last */
} prefill_sharing;

/* The problem has at least one query. */
prefill_sharing prefill_share(const hr_prefill_problem *problem, const tile_shape *shape,
                              const hr_limits *limits);

#endif
