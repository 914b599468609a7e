/* Attention in float64, with each row's tolerance. */
#ifndef REFERENCE_ATTENTION_H
#define REFERENCE_ATTENTION_H

#include "reference/attention_batch.h"
#include "reference/attention_tolerance.h"

typedef struct {
  attention_place place;
  const double *out; /* v_dim channels */
  double lse;
  attention_tolerance tolerance;
} attention_row;

typedef void attention_visitor(const attention_row *row, void *data);

/* Computes the rows at `places`, which share a sequence and a KV head. False: out of memory. */
bool attention_reference(const attention_batch *batch, const attention_place *places, int count,
                         attention_visitor *visit, void *data);

#endif
