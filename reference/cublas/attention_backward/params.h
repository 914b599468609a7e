/* What the host code and the kernels of attention's backward pass share. */
#ifndef REFERENCE_CUBLAS_ATTENTION_BACKWARD_PARAMS_H
#define REFERENCE_CUBLAS_ATTENTION_BACKWARD_PARAMS_H

#include "reference/cublas/attention_params.h"

/* For delta and dsinks, which go by the caller's rows, before any pass. */
typedef struct {
  attention_view out, dout, lse;
  hr_address deltas; /* f32 [tokens, heads] */
  hr_address sinks, dsinks;
  int64_t tokens, heads;
} backward_delta_params;

enum { BACKWARD_LANES_A_ROW = 8 }; /* of delta */

typedef struct {
  attention_softmax_params tile;
  attention_view deltas;
  hr_address dp, ds; /* like the tile's scores and probabilities */
  uint32_t count;    /* of octets, in all */
} backward_score_params;

typedef struct {
  attention_layout layout;
  attention_view view;
  hr_address packed; /* f32 [unit, packed_rows, 8 * octets] */
  uint32_t packed_rows, octets;
  uint32_t rows; /* for keys, the hidden ones included */
  uint64_t count;
  float factor;
  bool queries;
} backward_unpack_params;

#endif
