#include "harness/run/bits/difference.h"

#include <string.h>

static uint64_t bits_at(const safetensors_entry *tensor, int64_t index) {
  uint64_t bits = 0;
  memcpy(&bits, (const char *)tensor->data + index * tensor->type->bytes, tensor->type->bytes);
  return bits;
}

/* Floating-point numbers of one sign are in the order of their bits. */
static uint64_t ulps_between(uint64_t a, uint64_t b, int bytes) {
  const uint64_t sign = UINT64_C(1) << (8 * bytes - 1);
  if ((a ^ b) & sign) return (a & ~sign) + (b & ~sign);
  return a > b ? a - b : b - a;
}

tensor_difference difference_between(const safetensors_entry *left,
                                     const safetensors_entry *right) {
  tensor_difference found = {0};
  int64_t first = 0;
  for (int64_t i = 0; i < left->count; i++) {
    const uint64_t a = bits_at(left, i);
    const uint64_t b = bits_at(right, i);
    if (a == b) continue;
    if (!found.differing++) first = i;
    const uint64_t ulps = ulps_between(a, b, left->type->bytes);
    if (ulps > found.max_ulps) found.max_ulps = ulps;
  }
  if (!found.differing) return found;
  found.first_bits[0] = bits_at(left, first);
  found.first_bits[1] = bits_at(right, first);
  for (int axis = left->rank - 1; axis >= 0; axis--) {
    found.first[axis] = first % left->shape[axis];
    first /= left->shape[axis];
  }
  return found;
}
