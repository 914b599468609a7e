/* A slot of sparse MLA's packed cache, in host memory. hr_sparse_attention.h gives its layout. */
#ifndef REFERENCE_PACKED_CACHE_H
#define REFERENCE_PACKED_CACHE_H

#include "kernels/api/hr_sparse_attention.h"

/* Its first `channels` channels, exactly. */
void packed_load(const void *slot, int channels, double *row);

/* Kernels may round each scale, and each channel's product with it. This is the sum of the squares
 * of the terms of q.k that those roundings act on: each group's part, and each channel's. */
double packed_rounded_squares(const double *q, const double *k);

#endif
