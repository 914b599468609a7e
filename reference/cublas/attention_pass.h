/* Cuts attention into passes over units, each within a budget of memory. */
#ifndef REFERENCE_CUBLAS_ATTENTION_PASS_H
#define REFERENCE_CUBLAS_ATTENTION_PASS_H

#include "kernels/api/hr_paged_prefill.h"
#include "kernels/api/hr_sparse_attention.h"
#include "reference/cublas/attention_params.h"
#include "reference/cublas/baseline.h"

/* Prefill and decode, in one form. */
typedef struct {
  attention_layout layout;
  attention_view q, k, v, out, lse;
  hr_attention_options options;
  float k_scale, v_scale;
  bool v_in_k; /* MLA: the values are the keys' first channels, and are packed once */
  bool backward;
  attention_view dout; /* in the backward pass */
  int64_t batch;
  const int32_t *host_cu_seqlens_q, *host_cu_seqlens_k, *host_kv_lens;
} attention_job;

/* `tensor` is [outer, token, head, ...], or with `outer` false just [token, head, ...]. */
attention_view attention_view_of(const hr_tensor *tensor, bool outer);
attention_job attention_job_of_prefill(const hr_prefill_problem *problem);
attention_job attention_job_of_decode(const hr_decode_problem *problem);
attention_job attention_job_of_paged_prefill(const hr_paged_prefill_problem *problem);
attention_job attention_job_of_sparse_mla(const hr_sparse_mla_problem *problem);

typedef struct {
  int64_t first_unit, units;
  int64_t queries, keys;         /* the most in a unit, which all are padded to */
  int64_t tile_queries;          /* scores are held for this many queries at a time */
  int64_t least_lead, most_lead; /* of kv_len - q_len, over the units */
  hr_address q, k, v, out, row_factors, scores, probabilities;
  hr_address dout, dp, ds, dq, dk,
      dv; /* in the backward pass, in place of `out` and `row_factors` */
  hr_address end;
} attention_pass;

/* Moves on to the next pass, with buffers from `workspace`. Start from zeros; false at the end. */
bool attention_next_pass(const attention_job *job, int64_t budget, hr_address workspace,
                         attention_pass *pass);
/* The most that any pass needs. */
uint64_t attention_temporary_bytes(const attention_job *job, const hr_limits *limits);

/* Packs one of the job's inputs, or unpacks its `out`. */
void attention_copy(baseline_queue *queue, const attention_job *job, const attention_pass *pass,
                    const attention_view *view, hr_address packed);
/* The tile of queries that starts at `first`, and the keys that any of them can see. */
attention_softmax_params attention_tile_of(const attention_job *job, const attention_pass *pass,
                                           int64_t first);

#endif
