#include "reference/ssm_backward/token.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "reference/element.h"
#include "reference/ssm.h"

static double sigmoid(double value) { return 1 / (1 + exp(-value)); }

bool ssm_token_start(ssm_token *self, const hr_ssd_backward_problem *problem, int32_t sequence,
                     int32_t head) {
  const hr_ssm_problem *forward = problem->forward;
  const int64_t head_dim = forward->x.shape[2];
  *self = (ssm_token){
      .problem = problem,
      .sequence = sequence,
      .head = head,
      .count = forward->host_cu_seqlens[sequence + 1] - forward->host_cu_seqlens[sequence],
      .rate = element_get(&forward->a, head * forward->a.stride[0]),
      .at = ssm_head_create(forward),
      .dout = calloc(3 * head_dim, sizeof(double)),
  };
  if (!self->at.state || !self->dout) return false;
  self->dy = self->dout + head_dim;
  self->dz_dy = self->dy + head_dim;
  return true;
}

void ssm_token_free(ssm_token *self) {
  free(self->at.state);
  free(self->dout);
}

void ssm_token_load(ssm_token *self, int32_t position) {
  const hr_ssm_problem *forward = self->problem->forward;
  const int64_t token = ssm_first_token(forward, self->sequence) + position;
  const hr_tensor *dout = &self->problem->dout;
  const hr_tensor *gate = &forward->z;
  ssm_head_load_input(&self->at, forward, token, self->head);
  ssm_head_load_readout(&self->at, forward, token, self->head);
  element_load_row(dout, token * dout->stride[0] + self->head * dout->stride[1], self->dout);
  for (int p = 0; p < self->at.head_dim; p++) self->dy[p] = self->dout[p] * self->at.gate[p];
  self->dstep_ddt = forward->dt_softplus ? sigmoid(self->at.softplus_input) : 1;
  if (!hr_present(gate)) return;
  element_load_row(gate, token * gate->stride[0] + self->head * gate->stride[1], self->dz_dy);
  for (int p = 0; p < self->at.head_dim; p++) {
    const double z = self->dz_dy[p];
    const double open = sigmoid(z);
    self->dz_dy[p] = self->dout[p] * open * (1 + z * (1 - open));
  }
}

void ssm_token_load_state(const ssm_token *self, const hr_tensor *tensor, double *state) {
  const size_t state_dim = self->at.state_dim;
  const int64_t first = self->sequence * tensor->stride[0] + self->head * tensor->stride[1];
  memset(state, 0, self->at.head_dim * state_dim * sizeof *state);
  for (int p = 0; hr_present(tensor) && p < self->at.head_dim; p++) {
    element_load_row(tensor, first + p * tensor->stride[2], state + p * state_dim);
  }
}
