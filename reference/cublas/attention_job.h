/* Every attention op's problem, in the one form that the cuBLAS passes take. */
#ifndef REFERENCE_CUBLAS_ATTENTION_JOB_H
#define REFERENCE_CUBLAS_ATTENTION_JOB_H

#include "kernels/api/hr_paged_prefill.h"
#include "kernels/api/hr_sparse_attention.h"
#include "reference/cublas/attention_params.h"
#include "reference/cublas/baseline.h"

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

#endif
