/* Prefill over decode's cache: a batch that mixes single tokens with long chunks. */
#ifndef HARNESS_CASES_OPS_PAGED_PREFILL_PAGED_PREFILL_H
#define HARNESS_CASES_OPS_PAGED_PREFILL_PAGED_PREFILL_H

#include "harness/cases/ops/attention/paged.h"

enum { CHUNK = POOL_PAGES + 1, TREE };
enum { TENSOR_QUERY_ENDS = PAGED_TENSOR_COUNT, TENSOR_TREE_MASK, PAGED_PREFILL_TENSOR_COUNT };

typedef struct {
  paged_state paged;        /* first, for paged_state_of */
  const int32_t *ends;      /* the cumulative lengths of the queries */
  const uint8_t *tree_mask; /* NULL without a tree */
  int64_t tree_columns;
} paged_prefill_state;

static inline paged_prefill_state *paged_prefill_state_of(const workload *self) {
  return self->state;
}

/* queries.c: these set the rest of the state, once the keys' lengths are known. */
bool paged_prefill_make_queries(workload *self);
bool paged_prefill_read_tree(workload *self, const safetensors *file, diagnostic *error);

#endif
