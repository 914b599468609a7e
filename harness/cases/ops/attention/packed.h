/* What the ops over sequences that lie end to end share: prefill and its backward pass. */
#ifndef HARNESS_CASES_OPS_ATTENTION_PACKED_H
#define HARNESS_CASES_OPS_ATTENTION_PACKED_H

#include "harness/cases/ops/attention/attention.h"

enum { TENSOR_CU_SEQLENS_Q = FIRST_OP_TENSOR, TENSOR_CU_SEQLENS_K, PACKED_TENSOR_COUNT };
enum { QUERIES, KEYS };

extern const axis packed_q_len_axis, packed_kv_len_axis;
/* These follow the common ones. */
#define PACKED_AXES                                                               \
  &head_dim_axis, &q_heads_axis, &kv_heads_axis, &v_dim_axis, &packed_q_len_axis, \
      &packed_kv_len_axis, OPTION_AXES

typedef struct {
  const int32_t *ends[2]; /* the cumulative lengths of QUERIES and KEYS */
} packed_state;

bool packed_validate(const test_case *self, diagnostic *error);
void packed_draw(test_case *self, op_dice *dice);

/* These set the state: from the case, or with all of the forward pass's axes from a file. */
bool packed_draw_lengths(workload *self);
bool packed_read_file(workload *self, const safetensors *file, diagnostic *error);
/* Declares the forward pass's tensors, with this role for out and lse, and counts its work. */
void packed_declare(workload *self, hr_tensor_role results);

hr_prefill_problem packed_problem(const workload *self, const hr_tensor *views);
attention_batch packed_host_batch(const workload *self);

#endif
