#include "reference/packed_cache.h"

#include "reference/element.h"

void packed_load(const void *slot, int channels, double *row) {
  const char *bytes = slot;
  const int scaled = channels < HR_PACKED_E4M3_CHANNELS ? channels : HR_PACKED_E4M3_CHANNELS;
  double scales[HR_PACKED_E4M3_CHANNELS / HR_PACKED_GROUP_CHANNELS];
  element_load_many(HR_F32, bytes + HR_PACKED_SCALES_OFFSET, sizeof scales / sizeof *scales,
                    scales);
  element_load_many(HR_E4M3, bytes, scaled, row);
  for (int c = 0; c < scaled; c++) row[c] *= scales[c / HR_PACKED_GROUP_CHANNELS];
  element_load_many(HR_BF16, bytes + HR_PACKED_ROTARY_OFFSET, channels - scaled, row + scaled);
}

ELEMENT_VECTORIZED double packed_rounded_squares(const double *q, const double *k) {
  double squares = 0;
  for (int first = 0; first < HR_PACKED_E4M3_CHANNELS; first += HR_PACKED_GROUP_CHANNELS) {
    double group = 0;
#pragma omp simd reduction(+ : group, squares)
    for (int c = first; c < first + HR_PACKED_GROUP_CHANNELS; c++) {
      group += q[c] * k[c];
      squares += q[c] * k[c] * q[c] * k[c];
    }
    squares += group * group;
  }
  return squares;
}
