/* Making and walking strided views. */
#ifndef HARNESS_CASES_TENSOR_VIEW_H
#define HARNESS_CASES_TENSOR_VIEW_H

#include "kernels/api/hr_tensor.h"

/* A row-major view of `shape`. */
hr_tensor view_dense(const void *data, hr_dtype dtype, int rank, const int64_t *shape);

/* A row is one run along the innermost dimension. */
int64_t view_row_count(const hr_tensor *view);
int64_t view_row_length(const hr_tensor *view);
int64_t view_row_offset(const hr_tensor *view, int64_t row);

int64_t view_element_count(const hr_tensor *view);

/* Copies between host views of one dtype and as many rows, whose innermost strides are 1. */
void view_copy(const hr_tensor *target, const hr_tensor *source);

#endif
