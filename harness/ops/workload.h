/* A case's tensors: their shapes, how they lie in buffers, and, once allocated, their contents. */
#ifndef HARNESS_OPS_WORKLOAD_H
#define HARNESS_OPS_WORKLOAD_H

#include "harness/ops/case.h"
#include "harness/shard/initializer.h"
#include "kernels/api/hr_tensor.h"

enum { WORKLOAD_MAX_TENSORS = 16 };

/* NaN in every floating type, and -1 as an index. Buffers start full of it. */
enum { WORKLOAD_POISON = 0xFF };

typedef struct {
  const char *name; /* also its name in a replay file */
  int slot;         /* the op's index for it */
  hr_dtype dtype;
  int rank;
  int64_t shape[HR_MAX_RANK];
  shard_mode sharding; /* of `head_axis`; a replicated tensor has none, and is always dense */
  int head_axis;
  bool output;
  bool pool;     /* only the workload's `pool_rows` of it are touched */
  int file_rank; /* where a replay file shapes the same elements otherwise */
  int64_t file_shape[HR_MAX_RANK];
  const void *contents; /* for a dense tensor that the description already fixes */
} tensor_spec;

typedef struct {
  tensor_spec spec; /* rank 0: absent */
  int buffer;
  hr_tensor view;     /* `data` is the offset into the buffer */
  hr_tensor expected; /* of an output, where a replay file has it */
} workload_tensor;

typedef struct {
  uint64_t offset, bytes;
} extent;

/* One allocation, of rows along the outermost axis. */
typedef struct {
  char name[64];
  bool output;
  bool pool;
  bool floating;
  int element_bytes;
  int64_t rows;
  uint64_t row_bytes; /* in use, of each `pitch` */
  uint64_t pitch;
  dimension columns; /* how ranks share a row */
  uint64_t bytes;
  char *host;
  extent *extents; /* the parts that are touched */
  int64_t extent_count;
} workload_buffer;

typedef struct {
  test_case spec;
  workload_tensor tensors[WORKLOAD_MAX_TENSORS];
  workload_buffer buffers[WORKLOAD_MAX_TENSORS];
  int buffer_count;
  int32_t *lengths[2];        /* the op's, such as cu_seqlens; freed with the workload */
  double scalars[2];          /* the op's */
  const char *scalar_keys[2]; /* their names in a replay file's metadata */
  int32_t *pool_rows;         /* ascending; NULL means all. Freed with the workload. */
  int64_t pool_row_count;
  double flops; /* useful work */
  double bytes;
  int64_t cache_heads; /* 0 for an op with no KV cache */
  int64_t cache_bytes;
} workload;

/* Declares a tensor, in the case's `layout`. */
void workload_add(workload *self, const tensor_spec *spec);
/* Declares tensors that one projection makes. With layout=fused or tp, they share a buffer's rows.
 */
void workload_add_projection(workload *self, const tensor_spec *specs, int count);

/* The bytes that workload_allocate will touch, and the outputs' part of them. */
double workload_touched_bytes(const workload *self);
double workload_output_bytes(const workload *self);
bool workload_allocate(workload *self, diagnostic *error);
void workload_free(workload *self);

/* Exchanges the contents of the outputs with `spare`'s. That starts zeroed, becomes a workload that
 * has only outputs, and is freed with the second call. False: out of memory. */
bool workload_swap_outputs(workload *self, workload *spare);
void workload_free_spare(workload *spare);

uint64_t workload_hash_outputs(const workload *self);
void workload_poison(const workload_buffer *buffer);

/* A buffer's touched rows: how many, and the index of each. */
int64_t workload_live_rows(const workload *self, const workload_buffer *buffer);
int64_t workload_live_row(const workload *self, const workload_buffer *buffer, int64_t nth);

/* Every slot's tensor, given each buffer's address. NULL `bases` means host memory. */
void workload_views(const workload *self, const hr_address *bases, hr_tensor *views);
hr_tensor workload_host_view(const workload *self, int slot);

/* A stream of random numbers for this case and purpose, such as a slot. */
uint64_t workload_seed(const workload *self, int purpose);

/* Fills a tensor, if present, by its elements' row-major indices. The slot gives the seed. */
void workload_fill(const workload *self, int slot, initializer_kind kind, double centre,
                   double spread);
/* The same for rows that lie anywhere in a host view. `offset_of` is called on several threads. */
typedef int64_t workload_row_offset(int64_t row, const void *data);
void workload_fill_rows(const hr_tensor *view, const initializer *values, int64_t rows,
                        workload_row_offset *offset_of, const void *data);

/* A sequence's length in a ragged batch: the first is the longest, and the rest are from 1 up. */
int32_t workload_ragged_length(const workload *self, int32_t sequence, int64_t longest);

#endif
