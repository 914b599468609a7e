#include "reference/cublas/attention_job.h"

attention_view attention_view_of(const hr_tensor *tensor, bool outer) {
  const int64_t bytes = hr_dtype_bytes(tensor->dtype);
  return (attention_view){.data = tensor->data,
                          .outer = outer ? tensor->stride[0] * bytes : 0,
                          .token = tensor->stride[outer] * bytes,
                          .head = tensor->stride[outer + 1] * bytes,
                          .dtype = tensor->dtype,
                          .width = (int32_t)tensor->shape[tensor->rank - 1]};
}

attention_job attention_job_of_prefill(const hr_prefill_problem *problem) {
  const int32_t kv_heads = (int32_t)problem->k.shape[1];
  return (attention_job){
      .layout = {.cu_seqlens_q = problem->cu_seqlens_q.data,
                 .cu_seqlens_k = problem->cu_seqlens_k.data,
                 .kv_heads = kv_heads,
                 .group = (int32_t)problem->q.shape[1] / kv_heads,
                 .window = problem->options.window,
                 .dtype = problem->q.dtype},
      .q = attention_view_of(&problem->q, false),
      .k = attention_view_of(&problem->k, false),
      .v = attention_view_of(&problem->v, false),
      .out = attention_view_of(&problem->out, false),
      .lse = attention_view_of(&problem->lse, false),
      .options = problem->options,
      .k_scale = 1,
      .v_scale = 1,
      .batch = problem->batch,
      .host_cu_seqlens_q = problem->host_cu_seqlens_q,
      .host_cu_seqlens_k = problem->host_cu_seqlens_k,
  };
}

attention_job attention_job_of_decode(const hr_decode_problem *problem) {
  const int32_t kv_heads = (int32_t)problem->k_cache.shape[2];
  attention_job job = {
      .layout = {.kv_lens = problem->kv_lens.data,
                 .page_table = problem->page_table.data,
                 .page_table_stride = problem->page_table.stride[0],
                 .page_size = (int32_t)problem->k_cache.shape[1],
                 .q_len = (int32_t)problem->q.shape[1],
                 .kv_heads = kv_heads,
                 .group = (int32_t)problem->q.shape[2] / kv_heads,
                 .window = problem->options.window,
                 .dtype = problem->q.dtype},
      .q = attention_view_of(&problem->q, true),
      .k = attention_view_of(&problem->k_cache, true),
      .v = attention_view_of(&problem->v_cache, true),
      .out = attention_view_of(&problem->out, true),
      .lse = attention_view_of(&problem->lse, true),
      .options = problem->options,
      .k_scale = problem->k_scale,
      .v_scale = problem->v_scale,
      .batch = problem->q.shape[0],
      .host_kv_lens = problem->host_kv_lens,
  };
  job.options.causal = true;
  return job;
}

attention_job attention_job_of_paged_prefill(const hr_paged_prefill_problem *problem) {
  const int32_t kv_heads = (int32_t)problem->k_cache.shape[2];
  const bool tree = hr_present(&problem->tree_mask);
  attention_job job = {
      .layout = {.cu_seqlens_q = problem->cu_seqlens_q.data,
                 .tree_mask = tree ? problem->tree_mask.data : 0,
                 .tree_stride = problem->tree_mask.stride[0],
                 .kv_lens = problem->kv_lens.data,
                 .page_table = problem->page_table.data,
                 .page_table_stride = problem->page_table.stride[0],
                 .page_size = (int32_t)problem->k_cache.shape[1],
                 .kv_heads = kv_heads,
                 .group = (int32_t)problem->q.shape[1] / kv_heads,
                 .window = problem->options.window,
                 .chunk = problem->chunk,
                 .dtype = problem->q.dtype},
      .q = attention_view_of(&problem->q, false),
      .k = attention_view_of(&problem->k_cache, true),
      .v = attention_view_of(&problem->v_cache, true),
      .out = attention_view_of(&problem->out, false),
      .lse = attention_view_of(&problem->lse, false),
      .options = problem->options,
      .k_scale = problem->k_scale,
      .v_scale = problem->v_scale,
      .batch = problem->batch,
      .host_cu_seqlens_q = problem->host_cu_seqlens_q,
      .host_kv_lens = problem->host_kv_lens,
  };
  if (tree) job.options.causal = false;
  return job;
}

/* Of a tensor [token, head, ...], with each token a sequence. */
static attention_view view_of_tokens(const hr_tensor *tensor) {
  attention_view view = attention_view_of(tensor, false);
  view.outer = view.token;
  return view;
}

attention_job attention_job_of_sparse_mla(const hr_sparse_mla_problem *problem) {
  attention_job job = {
      .layout = {.page_table = problem->indices.data,
                 .page_table_stride = problem->indices.stride[0],
                 .topk = (int32_t)problem->indices.shape[1],
                 .page_size = (int32_t)problem->kv_cache.shape[1],
                 .q_len = 1,
                 .kv_heads = 1,
                 .group = (int32_t)problem->q.shape[1],
                 .dtype = problem->q.dtype},
      .q = view_of_tokens(&problem->q),
      .k = attention_view_of(&problem->kv_cache, true),
      .out = view_of_tokens(&problem->out),
      .lse = view_of_tokens(&problem->lse),
      .options = problem->options,
      .k_scale = problem->k_scale,
      .v_scale = problem->k_scale,
      .v_in_k = true,
      .batch = problem->q.shape[0],
  };
  job.k.width = job.q.width;
  job.v = job.k;
  job.v.width = job.out.width;
  return job;
}
