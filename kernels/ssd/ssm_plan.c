#include "kernels/ssd/ssm_plan.h"

#include <inttypes.h>

/* Kernels index a head's state in 32 bits. */
enum { MAX_HEAD_DIM = 1 << 20 };
/* Kernels count a little past the last token, in 32 bits. */
enum { OVERRUN = 4096 };

static bool check_optional(const hr_tensor *tensor, const char *name, hr_dtype dtype, int rank,
                           int bytes, hr_reason *reason) {
  return !hr_present(tensor) || plan_check_tensor(tensor, name, dtype, rank, bytes, reason);
}

static bool check_width(const hr_tensor *tensor, const char *name, int limit, hr_reason *reason) {
  const int64_t width = tensor->shape[2];
  if (width > 0 && width % 8 == 0 && width <= limit) return true;
  hr_refuse(reason, HR_UNSUPPORTED, "%s is %" PRId64 "; it must be a multiple of 8, at most %d",
            name, width, limit);
  return false;
}

static bool check_groups(int64_t heads, int64_t groups, hr_reason *reason) {
  if (heads > 0 && groups > 0 && heads % groups == 0) {
    return plan_check_count(heads, "heads", reason);
  }
  hr_refuse(reason, HR_UNSUPPORTED, "%" PRId64 " groups do not divide %" PRId64 " heads", groups,
            heads);
  return false;
}

bool ssm_plan_check_inputs(const hr_ssm_problem *p, const hr_limits *limits, hr_reason *reason) {
  const hr_dtype dtype = p->x.dtype;
  return plan_check_dtype(dtype, limits, reason) &&
         check_width(&p->x, "head_dim", MAX_HEAD_DIM, reason) &&
         check_width(&p->b, "state_dim", SSM_MAX_STATE_DIM, reason) &&
         check_groups(p->x.shape[1], p->b.shape[1], reason) &&
         plan_check_tensor(&p->x, "x", dtype, 3, 16, reason) &&
         check_optional(&p->z, "z", dtype, 3, 16, reason) &&
         plan_check_tensor(&p->dt, "dt", dtype, 2, 2, reason) &&
         plan_check_tensor(&p->b, "B", dtype, 3, 16, reason) &&
         plan_check_tensor(&p->c, "C", dtype, 3, 16, reason) &&
         plan_check_tensor(&p->a, "A", HR_F32, 1, 4, reason) &&
         check_optional(&p->d, "D", HR_F32, 1, 4, reason) &&
         check_optional(&p->dt_bias, "dt_bias", HR_F32, 1, 4, reason) &&
         check_optional(&p->initial_state, "initial_state", HR_F32, 4, 16, reason);
}

bool ssm_plan_check(const hr_ssm_problem *p, const hr_limits *limits, hr_reason *reason) {
  return ssm_plan_check_inputs(p, limits, reason) &&
         plan_check_tensor(&p->out, "out", p->x.dtype, 3, 16, reason) &&
         plan_check_tensor(&p->final_state, "final_state", HR_F32, 4, 16, reason);
}

bool ssm_plan_check_lengths(const hr_ssm_problem *p, hr_reason *reason) {
  return plan_check_tensor(&p->cu_seqlens, "cu_seqlens", HR_I32, 1, 4, reason) &&
         plan_check_count(p->x.shape[0] + OVERRUN, "tokens, with padding", reason);
}

tensor_view ssm_plan_view(const hr_tensor *tensor, int dims) {
  return hr_present(tensor) ? plan_view(tensor, dims) : (tensor_view){0};
}

ssm_tensors ssm_plan_tensors(const hr_ssm_problem *p) {
  return (ssm_tensors){
      .x = plan_view(&p->x, 2),
      .z = ssm_plan_view(&p->z, 2),
      .dt = plan_view(&p->dt, 2),
      .out = ssm_plan_view(&p->out, 2),
      .b = plan_view(&p->b, 2),
      .c = plan_view(&p->c, 2),
      .initial_state = ssm_plan_view(&p->initial_state, 3),
      .final_state = ssm_plan_view(&p->final_state, 3),
      .a = p->a.data,
      .d = ssm_plan_view(&p->d, 0).data,
      .dt_bias = ssm_plan_view(&p->dt_bias, 0).data,
      .heads = plan_divisor(p->x.shape[1]),
      .group = plan_divisor(p->x.shape[1] / p->b.shape[1]),
      .head_dim = (int32_t)p->x.shape[2],
      .state_dim = (int32_t)p->b.shape[2],
      .dt_softplus = p->dt_softplus,
  };
}
