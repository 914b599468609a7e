/* How an op declares a tensor. Layouts, shards and replay files all follow from this. */
#ifndef HR_TENSOR_SPEC_H
#define HR_TENSOR_SPEC_H

#include "hr_tensor.h"

typedef enum {
  HR_TENSOR_IN,
  HR_TENSOR_OUT,
  HR_TENSOR_IN_PLACE,     /* an input that the kernel overwrites with an output */
  HR_TENSOR_FROM_FORWARD, /* an input that the op's `forward` computes from the other inputs */
} hr_tensor_role;

/* How tensor-parallel ranks share a count of heads. */
typedef enum {
  HR_SHARD_REPLICATE, /* every rank has them all */
  HR_SHARD_SPLIT,     /* the ranks must divide them */
  HR_SHARD_GROUPS,    /* split, or with fewer heads than ranks, one head for each run of ranks */
} hr_sharding;

typedef struct {
  const char *name; /* also its name in a replay file */
  int32_t index;    /* the op's number for it, from 0 */
  hr_dtype dtype;
  hr_tensor_role role;
  int32_t rank;
  int64_t shape[HR_MAX_RANK];
  const char *result_name; /* in place only: the output's name in a replay file */
  hr_sharding sharding;    /* of `head_axis`; a replicated tensor has none, and is always dense */
  int32_t head_axis;
  bool summed;       /* an output of which the ranks that hold an element each compute one term */
  int32_t file_rank; /* where a replay file shapes the same elements otherwise */
  int64_t file_shape[HR_MAX_RANK];
  const void *contents; /* dense, for an input that the description already fixes */
  /* Makes an input a pool, of which only these indices of the outermost axis exist, in ascending
   * order. The others cost no host memory. NULL for a tensor that is all there. */
  const int32_t *live_rows;
  int64_t live_row_count;
} hr_tensor_spec;

#endif
