/* The rows that the reference holds in float64 at one time. */
#ifndef REFERENCE_ATTENTION_BACKWARD_BLOCK_H
#define REFERENCE_ATTENTION_BACKWARD_BLOCK_H

#include "reference/attention_backward/tolerance.h"

typedef struct {
  int count;
  backward_query *queries; /* `count` of the block's own side, and one of the other */
  backward_key *keys;
  gradient_sum *sums; /* zeroed: one for each row; for keys, all of dk and then all of dv */
  double *storage;
  int32_t kv_head;
  attention_range others; /* the keys that its queries see, or the queries that see its keys */
} backward_block;

/* GRADIENT_K stands for both dk and dv. False: out of memory. */
bool backward_block_open(backward_block *self, const backward_batch *batch, gradient_kind kind,
                         int count);
void backward_block_close(backward_block *self);

void backward_load_query(const backward_batch *batch, attention_place place, backward_query *query);
void backward_load_key(const backward_batch *batch, int32_t sequence, int64_t index,
                       int32_t kv_head, backward_key *key);

#endif
