/* The gradients of attention in float64, with each row's tolerance. They are computed from `out`
 * and `lse` as stored, which is what a kernel gets. */
#ifndef REFERENCE_ATTENTION_BACKWARD_GRADIENTS_H
#define REFERENCE_ATTENTION_BACKWARD_GRADIENTS_H

#include "reference/attention_batch.h"

typedef struct {
  attention_batch forward;
  hr_tensor dout;
  hr_dtype dtype;       /* what a kernel rounds to */
  int32_t heads_a_rank; /* query heads */
} backward_batch;

typedef enum { GRADIENT_Q, GRADIENT_K, GRADIENT_V, GRADIENT_SINK } gradient_kind;

typedef struct {
  gradient_kind kind;
  attention_place place; /* of dk or dv, `query` is the key and `head` the KV head */
  const double *values;
  double tolerance; /* on the L2 norm of the error; infinite where the row has no answer */
} gradient_row;

typedef void gradient_visitor(const gradient_row *row, void *data);

/* These compute the rows at `places`, which share a sequence and a KV head: dq, or else dk and dv.
 * False: out of memory. */
bool backward_reference_queries(const backward_batch *batch, const attention_place *places,
                                int count, gradient_visitor *visit, void *data);
bool backward_reference_keys(const backward_batch *batch, const attention_place *places, int count,
                             gradient_visitor *visit, void *data);
bool backward_reference_sink(const backward_batch *batch, int32_t head, gradient_visitor *visit,
                             void *data);

/* The queries that see a key, whose place is given as above. */
attention_range backward_queries_of(const attention_batch *batch, attention_place key);

#endif
