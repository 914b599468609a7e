#include "reference/delta/recurrence.h"

#include <math.h>
#include <stdlib.h>

#include "reference/element.h"

bool delta_head_allocate(delta_head *self) {
  double **const by_row[] = {&self->q,     &self->k,       &self->g,
                             &self->decay, &self->squares, &self->decayed_squares};
  double **const by_column[] = {&self->v, &self->recalled, &self->update, &self->out};
  self->state = calloc((self->rows + 4) * self->columns + 6 * self->rows, sizeof(double));
  if (!self->state) return false;
  double *next = self->state + self->rows * self->columns;
  for (int i = 0; i < 6; i++, next += self->rows) *by_row[i] = next;
  for (int i = 0; i < 4; i++, next += self->columns) *by_column[i] = next;
  return true;
}

void delta_head_free(delta_head *self) { free(self->state); }

ELEMENT_VECTORIZED double delta_dot(const double *a, const double *b, int64_t count) {
  double sum = 0;
#pragma omp simd reduction(+ : sum)
  for (int64_t i = 0; i < count; i++) sum += a[i] * b[i];
  return sum;
}

static void normalize(const delta_head *self, double *vector, double scale) {
  if (self->qk_l2norm) scale /= sqrt(delta_dot(vector, vector, self->rows) + 1e-6);
  for (int64_t c = 0; c < self->rows; c++) vector[c] *= scale;
}

ELEMENT_VECTORIZED void delta_head_advance(delta_head *self) {
  const int64_t columns = self->columns;
  double *const recalled = self->recalled, *const update = self->update, *const out = self->out;
  normalize(self, self->q, self->scale);
  normalize(self, self->k, 1);
  for (int64_t n = 0; n < columns; n++) recalled[n] = out[n] = 0;

  for (int64_t c = 0; c < self->rows; c++) {
    double *const row = self->state + c * columns;
    const double decay = self->decay[c] = exp(self->g[c]), k = self->k[c];
#pragma omp simd
    for (int64_t n = 0; n < columns; n++) {
      row[n] *= decay;
      recalled[n] += k * row[n];
    }
    self->decayed_squares[c] = delta_dot(row, row, columns);
  }
  for (int64_t n = 0; n < columns; n++) update[n] = self->beta * (self->v[n] - recalled[n]);

  for (int64_t c = 0; c < self->rows; c++) {
    double *const row = self->state + c * columns;
    const double k = self->k[c], q = self->q[c];
#pragma omp simd
    for (int64_t n = 0; n < columns; n++) {
      row[n] += k * update[n];
      out[n] += q * row[n];
    }
    self->squares[c] = delta_dot(row, row, columns);
  }
}
