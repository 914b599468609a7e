/* What the files of the op sparse_mla share. */
#ifndef HARNESS_CASES_OPS_SPARSE_MLA_SPARSE_H
#define HARNESS_CASES_OPS_SPARSE_MLA_SPARSE_H

#include "harness/cases/ops/attention/paged.h"
#include "kernels/api/hr_sparse_attention.h"

enum { TOPK = POOL_PAGES + 1 };
enum { KV_PACKED = HR_E4M3 + 1 }; /* the choice of kv_dtype that is no dtype */
enum { TENSOR_INDICES = FIRST_OP_TENSOR, SPARSE_TENSOR_COUNT };

typedef struct {
  paged_state sequences; /* first, for paged_state_of */
  int32_t *indices;      /* NULL in a launch from Python, which leaves them on the device */
  /* For the reference, which takes each token for a sequence of one query. */
  int32_t *selected;   /* the indices, with each row's selected slots moved to its start */
  int32_t *counts;     /* of each row's selected slots */
  int32_t *token_ends; /* 0, 1, 2 and so on */
} sparse_state;

static inline sparse_state *sparse_state_of(const workload *self) { return self->state; }

static inline int64_t sparse_tokens(const test_case *self) {
  return case_get(self, BATCH) * case_get(self, Q_LEN);
}

static inline bool sparse_is_packed(const test_case *self) {
  return case_get(self, KV_DTYPE) == KV_PACKED;
}

/* indices.c. These two are false when out of memory. */
bool sparse_draw_indices(workload *self);
bool sparse_list_selected(workload *self);

/* tensors.c */
void sparse_declare(workload *self);
void sparse_bind(const workload *self, const hr_tensor *views, op_problem *problem);
attention_batch sparse_host_batch(const workload *self);

/* file.c */
bool sparse_describe_file(workload *self, const safetensors *file, diagnostic *error);

/* inputs.c */
bool sparse_generate(const workload *self);

#endif
