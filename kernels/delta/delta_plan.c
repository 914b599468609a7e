#include "kernels/delta/delta_plan.h"

#include <inttypes.h>

static bool check_width(const hr_tensor *tensor, const char *name, hr_reason *reason) {
  const int64_t width = tensor->shape[2];
  if (width > 0 && width % 8 == 0 && width <= DELTA_MAX_WIDTH) return true;
  hr_refuse(reason, HR_UNSUPPORTED, "%s is %" PRId64 "; it must be a multiple of 8, at most %d",
            name, width, DELTA_MAX_WIDTH);
  return false;
}

static bool check_heads(int64_t heads, int64_t key_heads, hr_reason *reason) {
  if (heads > 0 && key_heads > 0 && heads % key_heads == 0) {
    return plan_check_count(heads, "heads", reason);
  }
  hr_refuse(reason, HR_UNSUPPORTED, "%" PRId64 " key heads do not divide %" PRId64 " heads",
            key_heads, heads);
  return false;
}

static bool has_channel_gate(const hr_delta_problem *p) { return p->g.rank == 3; }

bool delta_plan_check(const hr_delta_problem *p, const hr_limits *limits, hr_reason *reason) {
  const hr_dtype dtype = p->q.dtype;
  const bool channels = has_channel_gate(p);
  return plan_check_dtype(dtype, limits, reason) && check_width(&p->k, "head_dim", reason) &&
         check_width(&p->v, "v_dim", reason) && check_heads(p->v.shape[1], p->k.shape[1], reason) &&
         plan_check_tensor(&p->q, "q", dtype, 3, 16, reason) &&
         plan_check_tensor(&p->k, "k", dtype, 3, 16, reason) &&
         plan_check_tensor(&p->v, "v", dtype, 3, 16, reason) &&
         plan_check_tensor(&p->g, "g", HR_F32, channels ? 3 : 2, channels ? 16 : 4, reason) &&
         plan_check_tensor(&p->beta, "beta", dtype, 2, 2, reason) &&
         (!hr_present(&p->initial_state) ||
          plan_check_tensor(&p->initial_state, "initial_state", HR_F32, 4, 16, reason)) &&
         plan_check_tensor(&p->out, "out", dtype, 3, 16, reason) &&
         plan_check_tensor(&p->final_state, "final_state", HR_F32, 4, 16, reason);
}

delta_tensors delta_plan_tensors(const hr_delta_problem *p) {
  return (delta_tensors){
      .q = plan_view(&p->q, 2),
      .k = plan_view(&p->k, 2),
      .v = plan_view(&p->v, 2),
      .g = plan_view(&p->g, 2),
      .beta = plan_view(&p->beta, 2),
      .out = plan_view(&p->out, 2),
      .initial_state =
          hr_present(&p->initial_state) ? plan_view(&p->initial_state, 3) : (tensor_view){0},
      .final_state = plan_view(&p->final_state, 3),
      .heads = plan_divisor(p->v.shape[1]),
      .group = plan_divisor(p->v.shape[1] / p->k.shape[1]),
      .head_dim = (int32_t)p->k.shape[2],
      .v_dim = (int32_t)p->v.shape[2],
      .channel_gate = has_channel_gate(p),
      .qk_l2norm = p->qk_l2norm,
      .scale = p->scale,
  };
}
