/* A case's tensors: their shapes, how they lie in buffers, and, once allocated, their contents. */
#ifndef HARNESS_CASES_OPS_WORKLOAD_H
#define HARNESS_CASES_OPS_WORKLOAD_H

#include "harness/cases/ops/case.h"
#include "harness/cases/shard/initializer.h"
#include "kernels/api/hr_tensor_spec.h"

/* NaN in every floating type, and -1 as an index. Buffers start full of it. */
enum { WORKLOAD_POISON = 0xFF };

static inline bool tensor_is_input(const hr_tensor_spec *spec) {
  return spec->rank && spec->role != HR_TENSOR_OUT;
}

static inline bool tensor_is_output(const hr_tensor_spec *spec) {
  return spec->role == HR_TENSOR_OUT || spec->role == HR_TENSOR_IN_PLACE;
}

/* An output's name in a replay file. */
static inline const char *tensor_result_name(const hr_tensor_spec *spec) {
  return spec->role == HR_TENSOR_IN_PLACE ? spec->result_name : spec->name;
}

typedef struct {
  hr_tensor_spec spec; /* rank 0: absent */
  int buffer;
  hr_tensor view;      /* `data` is the offset into the buffer */
  hr_tensor expected;  /* of an output, where a replay file has it */
  hr_tensor unrounded; /* a replay file's input, where the reference is to read that instead */
  bool omitted;        /* an output that the kernel being judged says it does not compute */
} workload_tensor;

typedef struct {
  uint64_t offset, bytes;
} extent;

/* One allocation, of rows along the outermost axis. */
typedef struct {
  char name[64];
  bool input, output; /* both, where it is updated in place */
  bool summed;
  hr_dtype dtype;
  int element_bytes;
  int64_t rows;
  uint64_t row_bytes; /* in use, of each `pitch` */
  uint64_t pitch;
  dimension columns; /* how ranks share a row */
  uint64_t bytes;
  char *host;
  char *initial;            /* in place only: the input, since `host` takes the output */
  double *sums;             /* summed only: the ranks' terms so far, for each row and column */
  const int32_t *live_rows; /* ascending: the only rows that are touched. NULL means all. */
  int64_t live_row_count;
  extent *extents; /* the parts that are touched */
  int64_t extent_count;
} workload_buffer;

typedef struct workload_block workload_block;

/* Start from a zeroed one with its `spec`. */
typedef struct {
  test_case spec;
  int tensor_count; /* the op's, absent ones included */
  workload_tensor *tensors;
  workload_buffer *buffers;
  int buffer_count;
  void *state;  /* the op's own */
  double flops; /* useful work */
  double bytes;
  hr_tensor *offset_views;
  workload_block *blocks; /* what workload_calloc has given out */
} workload;

/* Makes room for the tensors and the state of the op in `spec`. False: out of memory. */
bool workload_start(workload *self);
/* Zeroed memory that is freed with the workload, or NULL. */
void *workload_calloc(workload *self, size_t count, size_t size);

/* Declares a tensor, in the case's `layout`. */
void workload_add(workload *self, const hr_tensor_spec *spec);
/* Declares tensors that one projection makes. With layout=fused or tp, they share a buffer's rows.
 */
void workload_add_projection(workload *self, const hr_tensor_spec *specs, int count);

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
int64_t workload_live_rows(const workload_buffer *buffer);
int64_t workload_live_row(const workload_buffer *buffer, int64_t nth);

/* Every tensor, given each buffer's address. NULL `bases` means host memory. */
void workload_views(const workload *self, const hr_address *bases, hr_tensor *views);
/* The same with no addresses, for planning. The array is the workload's. */
const hr_tensor *workload_offset_views(const workload *self);
/* Of a tensor that is updated in place, the first gives the input and the second the output. */
hr_tensor workload_host_view(const workload *self, int tensor_index);
hr_tensor workload_output_view(const workload *self, int tensor_index);

static inline char *workload_input_bytes(const workload_buffer *buffer) {
  return buffer->initial ? buffer->initial : buffer->host;
}

/* A stream of random numbers for this case and purpose, such as a tensor's index. */
uint64_t workload_seed(const workload *self, int purpose);

/* Fills a tensor, if present, by its elements' row-major indices; a pool, as if it had only its
 * live rows. The tensor's index gives the seed. */
void workload_fill(const workload *self, int tensor_index, initializer_kind kind, double centre,
                   double spread);
/* The same for rows that lie anywhere in a host view. `offset_of` is called on several threads. */
typedef int64_t workload_row_offset(int64_t row, const void *data);
void workload_fill_rows(const hr_tensor *view, const initializer *values, int64_t rows,
                        workload_row_offset *offset_of, const void *data);

/* The cumulative lengths of the batch's sequences, or NULL. A ragged batch of four or more has an
 * empty one. */
const int32_t *workload_sequence_ends(workload *self, int64_t longest);

/* A sequence's length in a ragged batch: the first is the longest, and the rest are from 1 up. */
int32_t workload_ragged_length(const workload *self, int32_t sequence, int64_t longest);

#endif
