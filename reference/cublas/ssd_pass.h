/* One pass of the chunked Mamba-2 scan, with which its backward pass begins too. */
#ifndef REFERENCE_CUBLAS_SSD_PASS_H
#define REFERENCE_CUBLAS_SSD_PASS_H

#include "reference/cublas/baseline.h"
#include "reference/cublas/ssm_params.h"

extern const image_set cublas_ssm_images;

ssd_params ssd_params_of(const hr_ssm_problem *problem);
/* Places the buffers for `items` items, and returns their size. */
uint64_t ssd_lay_out(ssd_params *p, int64_t items, hr_address workspace);
/* An empty sequence still takes one, to pass its state on. */
int64_t ssd_chunks_of(int64_t length);
/* Takes as many more sequences as fit `items` with little padding; returns the longest's chunks. */
int64_t ssd_next_sequences(ssd_params *p, int64_t items);

void ssd_spread(baseline_queue *queue, const char *entry, ssd_params *p, int64_t threads);
/* Dense matrices, one after another; `columns` is of the matrix as it is stored. */
blas_matrix ssd_dense(hr_address data, int64_t rows, int64_t columns, bool transposed);

/* Fills all of the pass's buffers. */
void ssd_run_products(baseline_queue *queue, ssd_params *p);

#endif
