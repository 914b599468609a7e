/* Tensor elements in host memory, as float64. */
#ifndef REFERENCE_ELEMENT_H
#define REFERENCE_ELEMENT_H

#include "reference/dtype.h"

/* Compiles a function twice; the loader picks the AVX2 copy where the processor has it. */
#if defined(__clang__)
#define ELEMENT_VECTORIZED
#else
#define ELEMENT_VECTORIZED __attribute__((target_clones("arch=x86-64-v3", "default")))
#endif

double element_load(hr_dtype dtype, const void *element);

/* Rounds to nearest, ties to even. e4m3, which has no infinity, saturates. */
void element_store(hr_dtype dtype, void *element, double value);

/* For a tensor whose `data` is a host pointer: the element `offset` elements past its first. */
static inline void *element_at(const hr_tensor *tensor, int64_t offset) {
  return (char *)(uintptr_t)tensor->data + offset * hr_dtype_bytes(tensor->dtype);
}

static inline double element_get(const hr_tensor *tensor, int64_t offset) {
  return element_load(tensor->dtype, element_at(tensor, offset));
}

/* Loads `count` adjacent elements. */
void element_load_many(hr_dtype dtype, const void *elements, int64_t count, double *values);

/* Loads the whole innermost dimension that starts at `offset`. */
void element_load_row(const hr_tensor *tensor, int64_t offset, double *row);

#endif
