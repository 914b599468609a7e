#include "kernels/paged_prefill/checks.h"

#include "kernels/decode/split_plan.h"

/* A tensor of tokens, with the shape that it would have if every sequence were the longest. */
static hr_tensor by_sequence(const hr_paged_prefill_problem *p, const hr_tensor *tokens) {
  hr_tensor padded = *tokens;
  memcpy(padded.shape + 1, tokens->shape, tokens->rank * sizeof *padded.shape);
  memcpy(padded.stride + 1, tokens->stride, tokens->rank * sizeof *padded.stride);
  padded.rank++;
  padded.shape[0] = p->batch;
  padded.shape[1] = p->max_q_len;
  padded.stride[0] = padded.stride[1] = 0;
  return padded;
}

hr_decode_problem paged_prefill_as_decode(const hr_paged_prefill_problem *p) {
  return (hr_decode_problem){.max_kv_len = p->max_kv_len,
                             .k_scale = p->k_scale,
                             .v_scale = p->v_scale,
                             .q = by_sequence(p, &p->q),
                             .k_cache = p->k_cache,
                             .v_cache = p->v_cache,
                             .page_table = p->page_table,
                             .kv_lens = p->kv_lens,
                             .out = by_sequence(p, &p->out),
                             .lse = by_sequence(p, &p->lse),
                             .host_kv_lens = p->host_kv_lens,
                             .options = p->options};
}

/* The cache, the heads and the options are as in decode. */
static bool check_as_decode(const hr_paged_prefill_problem *p, const hr_limits *limits,
                            hr_reason *reason) {
  const hr_decode_problem decode = paged_prefill_as_decode(p);
  return split_check(&decode, false, limits, reason);
}

static bool check_masks(const hr_paged_prefill_problem *p, hr_reason *reason) {
  const bool tree = hr_present(&p->tree_mask);
  const char *fault = NULL;
  if ((p->options.window > 0) + (p->chunk > 0) + tree > p->options.causal) {
    fault = "a window, a chunk and a tree mask exclude one another, and each needs causal";
  } else if (tree && p->tree_mask.shape[1] < p->max_q_len) {
    fault = "tree_mask needs a column for each token of the longest sequence";
  }
  if (fault) hr_refuse(reason, HR_UNSUPPORTED, "%s", fault);
  return !fault && (!tree || plan_check_tensor(&p->tree_mask, "tree_mask", HR_U8, 2, 1, reason));
}

bool paged_prefill_check(const hr_paged_prefill_problem *p, const hr_limits *limits,
                         hr_reason *reason) {
  const hr_dtype dtype = p->q.dtype;
  return plan_check_dtype(dtype, limits, reason) &&
         plan_check_tensor(&p->q, "q", dtype, 3, 16, reason) &&
         plan_check_tensor(&p->out, "out", dtype, 3, 16, reason) &&
         plan_check_tensor(&p->lse, "lse", HR_F32, 2, 4, reason) &&
         plan_check_tensor(&p->cu_seqlens_q, "cu_seqlens_q", HR_I32, 1, 4, reason) &&
         check_as_decode(p, limits, reason) && check_masks(p, reason) &&
         plan_check_count(plan_product(p->q.shape[0], p->q.shape[1] / p->k_cache.shape[2]),
                          "rows for a KV head", reason);
}

score_options paged_prefill_options(const hr_paged_prefill_problem *p) {
  score_options options = plan_score_options(&p->options, p->k_scale);
  if (p->chunk > 0) options.chunk = plan_divisor(p->chunk);
  if (hr_present(&p->tree_mask)) options.causal = false;
  return options;
}
