#include "reference/ssm_tolerance.h"

#include <cblas.h>
#include <math.h>
#include <stdlib.h>

#include "reference/element.h"
#include "reference/ssm.h"

/* float32 flushes a decay below 2^-126 to zero, and the state that it scales may reach 2^26. */
static const double FLUSHED = 0x1p-100;

/* What is known of one row, or one column, of the state. */
typedef struct {
  double norm;
  double terms;     /* the sum of the squared norms of what tokens added, decayed */
  double peak;      /* the largest squared norm that it has had, decayed */
  double initial;   /* the first, likewise */
  double drift;     /* the error from float32 arithmetic */
  double underflow; /* the squared error from subnormal operands, in units of eta */
} line;

struct ssm_tolerance {
  ssm_rule rule;
  double u, eta;
  double recent_x; /* the sum of |x|^2 over the tokens that can share a chunk with this one */
  double *weights; /* a packed symmetric M, for which C' M C is the sum of |W x|^2 over tokens */
  double *scratch; /* [state_dim] */
  line *columns;
  line rows[];
};

double ssm_underflow_unit(hr_dtype dtype) { return fmax(dtype_underflow_unit(dtype), FLUSHED); }

static double square(double value) { return value * value; }
static double squares(const double *values, int count) {
  return cblas_ddot(count, values, 1, values, 1);
}
static int packed_size(int order) { return order * (order + 1) / 2; }

ssm_tolerance *ssm_tolerance_create(const ssm_head *head, hr_dtype dtype, ssm_rule rule) {
  ssm_tolerance *self = calloc(1, sizeof *self + (head->head_dim + head->state_dim) * sizeof(line));
  if (!self) return NULL;
  self->rule = rule;
  self->u = dtype_rounding_unit(dtype);
  self->eta = ssm_underflow_unit(dtype);
  self->columns = self->rows + head->head_dim;
  self->scratch = calloc(head->state_dim + (rule == SSM_CHUNKED ? packed_size(head->state_dim) : 0),
                         sizeof(double));
  if (!self->scratch) {
    free(self);
    return NULL;
  }
  self->weights = self->scratch + head->state_dim;
  return self;
}

void ssm_tolerance_free(ssm_tolerance *self) {
  if (self) free(self->scratch);
  free(self);
}

static void set_norm(line *self, double squared) {
  self->norm = sqrt(squared);
  self->peak = fmax(self->peak, squared);
}

ELEMENT_VECTORIZED static void measure_state(ssm_tolerance *self, const ssm_head *head) {
  double *columns = self->scratch;
  for (int n = 0; n < head->state_dim; n++) columns[n] = 0;
  for (int p = 0; p < head->head_dim; p++) {
    const double *state = head->state + (size_t)p * head->state_dim;
    double row = 0;
#pragma omp simd reduction(+ : row)
    for (int n = 0; n < head->state_dim; n++) {
      row += square(state[n]);
      columns[n] += square(state[n]);
    }
    set_norm(&self->rows[p], row);
  }
  for (int n = 0; n < head->state_dim; n++) set_norm(&self->columns[n], columns[n]);
}

void ssm_tolerance_start(ssm_tolerance *self, const ssm_head *head) {
  measure_state(self, head);
  for (int p = 0; p < head->head_dim; p++) self->rows[p].initial = self->rows[p].peak;
}

/* What one token does to every line. */
typedef struct {
  double decay;
  double step_error, decay_error; /* relative */
  double lingering;               /* an underflow can outlast the decay, up to its chunk's end */
} token_effect;

static void advance_line(line *self, const token_effect *token, double added, double underflow) {
  self->terms = square(token->decay) * self->terms + square(added);
  self->peak *= square(token->decay);
  self->initial *= square(token->decay);
  self->drift =
      token->decay * (self->drift + token->decay_error * self->norm) + token->step_error * added;
  self->norm = 0; /* until it is measured */
  self->underflow = token->lingering * self->underflow + underflow;
}

void ssm_tolerance_advance(ssm_tolerance *self, const ssm_head *head) {
  token_effect token = {.decay = exp(head->log_decay),
                        .step_error = SSM_EPS * (2 + fmax(-head->softplus_input, 0))};
  token.decay_error = SSM_EPS + token.step_error * fabs(head->log_decay);
  token.lingering = fmax(square(token.decay), SSM_LINGERING);
  const double x = sqrt(squares(head->x, head->head_dim));
  const double b = sqrt(squares(head->b, head->state_dim));
  const double step = fabs(head->step);
  for (int p = 0; p < head->head_dim; p++) {
    advance_line(&self->rows[p], &token, step * fabs(head->x[p]) * b, square(b));
  }
  for (int n = 0; n < head->state_dim; n++) {
    advance_line(&self->columns[n], &token, step * x * fabs(head->b[n]),
                 head->head_dim * square(head->b[n]));
  }
  if (self->rule != SSM_LEAST) measure_state(self, head);
  if (self->rule == SSM_STEPPED) return;
  self->recent_x = SSM_LINGERING * self->recent_x + square(x);
  if (self->rule == SSM_LEAST) return;
  cblas_dscal(packed_size(head->state_dim), square(token.decay), self->weights, 1);
  cblas_dspr(CblasRowMajor, CblasUpper, head->state_dim, square(step * x), head->b, 1,
             self->weights);
}

static double float32_error(const line *self) { return self->drift + 2 * SSM_EPS * self->norm; }

ssm_product_error ssm_tolerance_of_product(ssm_tolerance *self, const ssm_head *head) {
  ssm_product_error error = {.recent_x = self->recent_x};
  for (int n = 0; n < head->state_dim; n++) {
    const line *column = &self->columns[n];
    error.float32 += fabs(head->c[n]) * float32_error(column);
    if (self->rule == SSM_STEPPED) continue;
    error.terms += square(head->c[n]) * column->terms;
    error.peaks += square(head->c[n]) * column->peak;
    error.underflow += square(head->c[n]) * (head->head_dim + column->underflow);
    error.state += column->peak;
  }
  if (self->rule == SSM_CHUNKED) {
    cblas_dspmv(CblasRowMajor, CblasUpper, head->state_dim, 1, self->weights, head->c, 1, 0,
                self->scratch, 1);
    error.weights = fmax(cblas_ddot(head->state_dim, head->c, 1, self->scratch, 1), 0);
  }
  return error;
}

/* It is the larger of two means. SSM_LEAST knows the first, and so never gives more. */
double ssm_tolerance_mean_square(const ssm_tolerance *self, const ssm_head *head,
                                 const double *vector) {
  double sums[2] = {0};
  double shares[2] = {0};
  for (int p = 0; p < head->head_dim; p++) {
    const line *row = &self->rows[p];
    for (int i = 0; i < 2; i++) {
      const double share = row->terms + (i ? row->peak : row->initial) + square(FLUSHED);
      sums[i] += share * square(vector[p]);
      shares[i] += share;
    }
  }
  return fmax(sums[0] / shares[0], sums[1] / shares[1]);
}

double ssm_tolerance_of_output(ssm_tolerance *self, const ssm_head *head) {
  const ssm_product_error error = ssm_tolerance_of_product(self, head);
  const double rounded = error.weights + error.terms + error.peaks;
  const double skipped = SSM_EPS * fabs(head->skip) * sqrt(squares(head->x, head->head_dim));
  const double gate = fabs(head->gate[cblas_idamax(head->head_dim, head->gate, 1)]);
  return 2 * self->u * sqrt(squares(head->out, head->head_dim) + square(gate) * rounded) +
         gate * (error.float32 + skipped) +
         2 * self->eta * sqrt(head->head_dim + square(gate) * (error.recent_x + error.underflow));
}

double ssm_tolerance_of_state(const ssm_tolerance *self, const ssm_head *head, int channel) {
  const line *row = &self->rows[channel];
  if (self->rule == SSM_STEPPED) return float32_error(row) + FLUSHED * sqrt(head->state_dim);
  return 2 * self->u * sqrt(row->terms + row->peak) + float32_error(row) +
         2 * self->eta * sqrt(head->state_dim + row->underflow);
}

double ssm_least_tolerance(const hr_ssm_problem *problem, bool of_state, double size) {
  const double length = (double)(of_state ? problem->b.shape[2] : problem->x.shape[2]);
  if (of_state && !problem->host_cu_seqlens) return 2 * SSM_EPS * size + FLUSHED * sqrt(length);
  const hr_dtype dtype = dtype_judged_as(problem->x.dtype);
  return 2 * dtype_rounding_unit(dtype) * size + 2 * ssm_underflow_unit(dtype) * sqrt(length);
}
