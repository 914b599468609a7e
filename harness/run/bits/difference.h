/* How two tensors of one type and shape differ in their bits. */
#ifndef HARNESS_RUN_BITS_DIFFERENCE_H
#define HARNESS_RUN_BITS_DIFFERENCE_H

#include "harness/cases/tensor/safetensors.h"

typedef struct {
  int64_t differing;
  uint64_t max_ulps; /* the steps from one number of the type to the next; -0 and +0 are one */
  int64_t first[SAFETENSORS_MAX_RANK]; /* the index of the first element that differs */
  uint64_t first_bits[2];              /* and its bits in each tensor */
} tensor_difference;

/* For floating-point tensors. */
tensor_difference difference_between(const safetensors_entry *left, const safetensors_entry *right);

#endif
