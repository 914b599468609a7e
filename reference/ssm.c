#include "reference/ssm.h"

#include <stdlib.h>

#include "reference/dtype.h"
#include "reference/ssm_tolerance.h"

int64_t ssm_row_offset(const hr_ssm_problem *problem, const hr_tensor *tensor, int32_t sequence,
                       int32_t head, const ssm_row *row) {
  const int64_t *stride = tensor->stride;
  if (row->of_state) return sequence * stride[0] + head * stride[1] + row->index * stride[2];
  return (ssm_first_token(problem, sequence) + row->index) * stride[0] + head * stride[1];
}

static void run(ssm_head *self, ssm_tolerance *tolerance, const hr_ssm_problem *problem,
                int32_t sequence, int32_t head, ssm_visitor *visit, void *data) {
  ssm_head_load_initial_state(self, problem, sequence, head);
  ssm_tolerance_start(tolerance, self);
  const int64_t first = ssm_first_token(problem, sequence);
  for (int32_t t = 0; first + t < ssm_first_token(problem, sequence + 1); t++) {
    ssm_head_load_input(self, problem, first + t, head);
    ssm_head_load_readout(self, problem, first + t, head);
    ssm_head_advance(self);
    ssm_tolerance_advance(tolerance, self);
    visit(&(ssm_row){false, t, self->out, ssm_tolerance_of_output(tolerance, self)}, data);
  }
  for (int p = 0; p < self->head_dim; p++) {
    visit(&(ssm_row){true, p, self->state + (size_t)p * self->state_dim,
                     ssm_tolerance_of_state(tolerance, self, p)},
          data);
  }
}

bool ssm_reference(const hr_ssm_problem *problem, int32_t sequence, int32_t head,
                   ssm_visitor *visit, void *data) {
  ssm_head self = ssm_head_create(problem);
  if (!self.state) return false;
  ssm_tolerance *tolerance =
      ssm_tolerance_create(&self, dtype_judged_as(problem->x.dtype),
                           problem->host_cu_seqlens ? SSM_CHUNKED : SSM_STEPPED);
  const bool made = tolerance != NULL;
  if (made) run(&self, tolerance, problem, sequence, head, visit, data);
  ssm_tolerance_free(tolerance);
  free(self.state);
  return made;
}
