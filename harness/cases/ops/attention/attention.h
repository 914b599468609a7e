/* What the three attention ops share. */
#ifndef HARNESS_CASES_OPS_ATTENTION_ATTENTION_H
#define HARNESS_CASES_OPS_ATTENTION_ATTENTION_H

#include "harness/cases/ops/case_file.h"
#include "reference/attention_batch.h"

enum {
  Q_HEADS = FIRST_OP_AXIS,
  KV_HEADS,
  V_DIM,
  Q_LEN,
  KV_LEN,
  CAUSAL,
  WINDOW,
  SOFTCAP,
  ALIBI,
  SINKS,
  SCALE,
  FIRST_PAGED_AXIS,
};

enum { MAX_LENGTH = 1 << 30, MAX_HEADS = 1 << 20 };

extern const axis q_heads_axis, kv_heads_axis, v_dim_axis, causal_axis, window_axis, softcap_axis,
    alibi_axis, sinks_axis, scale_axis;
#define OPTION_AXES &causal_axis, &window_axis, &softcap_axis, &alibi_axis, &sinks_axis, &scale_axis

enum {
  TENSOR_Q,
  TENSOR_K,
  TENSOR_V,
  TENSOR_OUT,
  TENSOR_LSE,
  TENSOR_SINKS,
  TENSOR_ALIBI,
  FIRST_OP_TENSOR
};

/* axes.c */
bool attention_validate(const test_case *self, diagnostic *error);
void attention_append_name(const test_case *self, char *text, size_t size);
void attention_draw_dims(test_case *self, op_dice *dice);
void attention_draw_options(test_case *self, op_dice *dice);
/* Sets the axes that a file's q, metadata and optional tensors give. */
bool attention_read_axes(const safetensors *file, const safetensors_entry *q, test_case *self,
                         diagnostic *error);

/* tensors.c: declares out and lse to match q, and the optional tensors. */
void attention_declare_rest(workload *self, const hr_tensor_spec *q);
/* The same, with another role for out and lse. */
void attention_declare_results(workload *self, const hr_tensor_spec *q, hr_tensor_role role);
hr_attention_options attention_bind_options(const workload *self, const hr_tensor *views);
/* Adds one sequence's FLOPs and bytes. `key_bytes` is what one key and value of one head take. */
void attention_count_work(workload *self, int64_t q_len, int64_t kv_len, int64_t key_bytes);
/* The same under another mask, given the (query, key) pairs of a head and the keys among them. */
void attention_count_pairs(workload *self, int64_t q_len, double pairs, double keys_read,
                           int64_t key_bytes);

/* patterns.c: fills q, the optional tensors, and the keys and values that sequences own. */
bool attention_generate(const workload *self, const attention_batch *batch);
/* Its parts, for an op that fills its own cache: what the values are drawn from, and then the rest.
 */
initializer attention_values(const workload *self, const attention_batch *batch);
bool attention_generate_queries(const workload *self, const attention_batch *batch);

/* judge.c */
bool attention_judge(const workload *self, const attention_batch *batch,
                     const judge_request *request, verdict *answer);

#endif
