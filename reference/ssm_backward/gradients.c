#include "reference/ssm_backward/gradients.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "reference/element.h"

/* Token t, with `before` the state before it. R is kept in dinitial_state, which it ends as. */
ELEMENT_VECTORIZED static void step_back(ssm_gradients *self, const ssm_token *token, size_t t,
                                         const double *before) {
  const ssm_head *at = &token->at;
  const size_t head_dim = at->head_dim;
  const size_t state_dim = at->state_dim;
  const double d = at->step;
  const double decay = exp(at->log_decay);
  const double *b = at->b;
  const double *c = at->c;
  double *db = self->db + t * state_dim;
  double *dc = self->dc + t * state_dim;
  double e = 0;
  double e_squares = 0;
  double x_r_b = 0;
  for (size_t p = 0; p < head_dim; p++) {
    const double x = at->x[p];
    const double dy = token->dy[p];
    const double *s0 = before + p * state_dim;
    double *r = self->dinitial_state + p * state_dim;
    double y = at->skip * x;
    double r_b = 0;
#pragma omp simd reduction(+ : y, r_b, e, e_squares)
    for (size_t n = 0; n < state_dim; n++) {
      const double s = decay * s0[n] + d * x * b[n];
      y += s * c[n];
      r[n] += dy * c[n];
      r_b += r[n] * b[n];
      db[n] += d * x * r[n];
      dc[n] += dy * s;
      r[n] *= decay;
      e += r[n] * s0[n];
      e_squares += (r[n] * s0[n]) * (r[n] * s0[n]);
    }
    self->dz[t * head_dim + p] = token->dz_dy[p] * y;
    self->dx[t * head_dim + p] = d * r_b + at->skip * dy;
    self->dd += dy * x;
    x_r_b += x * r_b;
  }
  self->e[t] = e;
  self->e_squares[t] = e_squares;
  self->ddt[t] = (token->rate * e + x_r_b) * token->dstep_ddt;
  self->da += d * e;
  self->ddt_bias += self->ddt[t];
}

/* Runs the scan from `states`, at token `first`, to token `end`. After every `interval` tokens it
 * appends the state. */
static void record_states(ssm_token *token, int64_t first, int64_t end, int64_t interval,
                          double *states) {
  const size_t size = (size_t)token->at.head_dim * token->at.state_dim;
  memcpy(token->at.state, states, size * sizeof *states);
  for (int64_t t = first; t < end; t++) {
    ssm_token_load(token, (int32_t)t);
    ssm_head_advance(&token->at);
    if ((t + 1 - first) % interval == 0)
      memcpy(states += size, token->at.state, size * sizeof *states);
  }
}

static bool allocate(ssm_gradients *self, size_t tokens, size_t head_dim, size_t state_dim) {
  *self = (ssm_gradients){
      .dx = calloc(tokens * (2 * head_dim + 2 * state_dim + 3) + head_dim * state_dim,
                   sizeof(double))};
  if (!self->dx) return false;
  self->dz = self->dx + tokens * head_dim;
  self->db = self->dz + tokens * head_dim;
  self->dc = self->db + tokens * state_dim;
  self->ddt = self->dc + tokens * state_dim;
  self->e = self->ddt + tokens;
  self->e_squares = self->e + tokens;
  self->dinitial_state = self->e_squares + tokens;
  return true;
}

/* A state for every token would not fit. So one is kept for each stretch of sqrt(tokens), and the
 * others are computed again when the walk back reaches their stretch. */
bool ssm_gradients_compute(ssm_gradients *self, ssm_token *token) {
  if (!allocate(self, token->count, token->at.head_dim, token->at.state_dim)) return false;
  const size_t size = (size_t)token->at.head_dim * token->at.state_dim;
  const int64_t stretch = (int64_t)sqrt(token->count) + 1;
  double *starts = malloc(2 * stretch * size * sizeof(double));
  if (!starts) return false;
  double *states = starts + stretch * size;
  const int64_t last = token->count / stretch * stretch;
  ssm_token_load_state(token, &token->problem->forward->initial_state, starts);
  record_states(token, 0, last, stretch, starts);

  ssm_token_load_state(token, &token->problem->dfinal_state, self->dinitial_state);
  for (int64_t first = last, end = token->count; first >= 0; end = first, first -= stretch) {
    memcpy(states, starts + first / stretch * size, size * sizeof(double));
    record_states(token, first, end - 1, 1, states);
    for (int64_t t = end - 1; t >= first; t--) {
      ssm_token_load(token, (int32_t)t);
      step_back(self, token, t, states + (t - first) * size);
    }
  }
  free(starts);
  return true;
}

void ssm_gradients_free(ssm_gradients *self) { free(self->dx); }
