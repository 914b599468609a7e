/* What the baselines share: their workspace, and a queue that stops at the first failure. */
#ifndef REFERENCE_CUBLAS_BASELINE_H
#define REFERENCE_CUBLAS_BASELINE_H

#include "kernels/common/images.h"
#include "reference/cublas/blas.h"

static inline int64_t baseline_min(int64_t a, int64_t b) { return a < b ? a : b; }
static inline int64_t baseline_max(int64_t a, int64_t b) { return a > b ? a : b; }
static inline int64_t baseline_round_up(int64_t value, int64_t step) {
  return (value + step - 1) / step * step;
}

/* The temporaries of one pass should fit in this many bytes. */
int64_t baseline_budget(const hr_limits *limits);

/* Cuts an aligned buffer off the front of the workspace. */
hr_address baseline_carve(hr_address *cursor, int64_t bytes);

/* `temporaries` is the workspace less cuBLAS's own share. */
hr_status baseline_supports(const image_set *images, hr_dtype dtype, uint64_t temporaries,
                            const hr_limits *limits, hr_reason *reason);

typedef struct {
  hr_status status; /* once it is not HR_OK, the calls below do nothing */
  hr_reason *reason;
  hr_device *device;
  hr_stream stream;
  const hr_image *image;
  blas_handle *blas;
  hr_address temporaries;
} baseline_queue;

baseline_queue baseline_begin(const image_set *images, hr_device *device, hr_address workspace,
                              hr_stream stream, hr_reason *reason);

void baseline_launch(baseline_queue *queue, const char *entry, int64_t blocks, int threads,
                     const void *params, size_t bytes);
/* Launches at least `threads` threads. */
void baseline_spread(baseline_queue *queue, const char *entry, int64_t threads, const void *params,
                     size_t bytes);
void baseline_multiply(baseline_queue *queue, const blas_product *product);
void baseline_multiply_add(baseline_queue *queue, const blas_product *product);

#endif
