#include "kernels/ssd_backward/check.h"

#include "kernels/ssd/ssm_plan.h"

/* Of an input that has passed its own checks. */
static bool check_gradient(const hr_tensor *gradient, const char *name, const hr_tensor *input,
                           int bytes, hr_reason *reason) {
  if (hr_present(input)) {
    return plan_check_tensor(gradient, name, input->dtype, input->rank, bytes, reason);
  }
  if (!hr_present(gradient)) return true;
  hr_refuse(reason, HR_UNSUPPORTED, "%s is given without its input", name);
  return false;
}

bool ssd_backward_check(const hr_ssd_backward_problem *p, const hr_limits *limits,
                        hr_reason *reason) {
  const hr_ssm_problem *f = p->forward;
  return ssm_plan_check_inputs(f, limits, reason) && ssm_plan_check_lengths(f, reason) &&
         check_gradient(&p->dout, "dout", &f->x, 16, reason) &&
         (!hr_present(&p->dfinal_state) ||
          plan_check_tensor(&p->dfinal_state, "dfinal_state", HR_F32, 4, 16, reason)) &&
         check_gradient(&p->dx, "dx", &f->x, 16, reason) &&
         check_gradient(&p->dz, "dz", &f->z, 16, reason) &&
         check_gradient(&p->ddt, "ddt", &f->dt, 2, reason) &&
         check_gradient(&p->db, "dB", &f->b, 16, reason) &&
         check_gradient(&p->dc, "dC", &f->c, 16, reason) &&
         check_gradient(&p->da, "dA", &f->a, 4, reason) &&
         check_gradient(&p->dd, "dD", &f->d, 4, reason) &&
         check_gradient(&p->ddt_bias, "ddt_bias", &f->dt_bias, 4, reason) &&
         check_gradient(&p->dinitial_state, "dinitial_state", &f->initial_state, 16, reason);
}
