#include "reference/ssm_backward/product.h"

#include <cblas.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "reference/dtype.h"

static double square(double value) { return value * value; }

bool ssm_product_start(ssm_product *self, int value_dim, int key_dim, const double *state,
                       bool transposed, hr_dtype dtype, ssm_rule rule) {
  *self = (ssm_product){.head = ssm_head_of_size(value_dim, key_dim),
                        .rule = rule,
                        .u = dtype_rounding_unit(dtype),
                        .eta = ssm_underflow_unit(dtype)};
  if (!self->head.state) return false;
  for (size_t i = 0; i < (size_t)value_dim; i++) {
    cblas_dcopy(key_dim, state + (transposed ? i : i * key_dim), transposed ? value_dim : 1,
                self->head.state + i * key_dim, 1);
    self->head.gate[i] = 1;
  }
  self->tolerance = ssm_tolerance_create(&self->head, dtype, rule);
  if (!self->tolerance) return false;
  ssm_tolerance_start(self->tolerance, &self->head);
  self->state = ssm_tolerance_of_product(self->tolerance, &self->head).state;
  return true;
}

void ssm_product_free(ssm_product *self) {
  ssm_tolerance_free(self->tolerance);
  free(self->head.state);
}

void ssm_product_advance(ssm_product *self, ssm_product_step step, const double *value,
                         const double *key, const double *query) {
  ssm_head *head = &self->head;
  head->step = step.step;
  head->log_decay = step.log_decay;
  head->softplus_input = step.softplus_input;
  memcpy(head->x, value, head->head_dim * sizeof *value);
  memcpy(head->b, key, head->state_dim * sizeof *key);
  memcpy(head->c, query, head->state_dim * sizeof *query);
  if (self->rule != SSM_LEAST) ssm_head_advance(head);
  ssm_tolerance_advance(self->tolerance, head);
  self->error = ssm_tolerance_of_product(self->tolerance, head);
  self->query = cblas_ddot(head->state_dim, query, 1, query, 1);
  self->values = fmax(exp(2 * step.log_decay), SSM_LINGERING) * self->values +
                 cblas_ddot(head->head_dim, value, 1, value, 1);
  self->state = fmax(SSM_LINGERING * self->state, self->error.state);
}

/* A kernel may apply the factor before it rounds the weights and the query, or after. */
double ssm_product_bound(const ssm_product *self, double factor) {
  const ssm_product_error *error = &self->error;
  const double underflow = square(factor) * (error->underflow + self->query * self->values) +
                           fmax(square(factor), 1) * (error->recent_x + self->state);
  const double by_role[] = {
      [SSM_VALUE] = error->weights, [SSM_KEY] = error->terms, [SSM_QUERY] = error->peaks};
  const double rounded =
      2 * self->u * sqrt(error->weights + error->terms + error->peaks + by_role[self->rounded]);
  return fabs(factor) * (rounded + error->float32) + 2 * self->eta * sqrt(underflow);
}

/* The errors in the channels of `out` are independent, and are as large as the state is there. Each
 * product of a channel with `vector` may also be rounded. */
static double along(const ssm_product *self, const double *vector, double factor) {
  double products = 0;
  for (int p = 0; p < self->head.head_dim; p++) products += square(vector[p] * self->head.out[p]);
  return square(ssm_product_bound(self, factor)) *
             ssm_tolerance_mean_square(self->tolerance, &self->head, vector) +
         square(2 * self->u * factor) * products;
}

/* One rounding scales a whole pair of tokens. Where the keys of `second` line up with its query,
 * the pairs are larger than `first` alone suggests, by the ratio of their square sums. */
static double whole_pairs(const ssm_product *first, const ssm_product *second) {
  const double alignment =
      second->error.terms > 0 ? second->error.weights / second->error.terms : 0;
  return first->error.weights * alignment *
             ssm_tolerance_mean_square(first->tolerance, &first->head, second->head.c) +
         square(cblas_ddot(first->head.head_dim, first->head.out, 1, second->head.c, 1));
}

double ssm_product_scalar_bound(const ssm_product *first, const ssm_product *second,
                                double factor) {
  return along(first, second->head.c, factor) + along(second, first->head.c, factor) +
         square(2 * first->u * factor) * whole_pairs(first, second);
}
