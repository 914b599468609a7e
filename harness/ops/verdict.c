#include "harness/ops/verdict.h"

#include "harness/base/random.h"
#include "harness/base/text.h"
#include "reference/element.h"

static double distance(double a, double b) {
  if (a == b) return 0;
  return isfinite(a) && isfinite(b) ? fabs(a - b) : INFINITY;
}

static double over_tolerance(double squares, double tolerance) {
  if (squares == 0) return 0;
  const double ratio = sqrt(squares) / tolerance;
  return isnan(ratio) ? INFINITY : ratio;
}

bool verdict_compare(verdict *self, const workload *load, const verdict_row *row) {
  const hr_tensor judged =
      self->of_file ? load->tensors[row->slot].expected : workload_host_view(load, row->slot);
  const int64_t offset = self->of_file ? row->expected_offset : row->offset;
  if (!hr_present(&judged)) return false;
  double squares = 0;
  struct {
    int64_t channel;
    double error, actual, expected;
  } worst = {0};
  for (int64_t i = 0; i < row->length; i++) {
    const double value = element_get(&judged, offset + i);
    const double actual = self->of_file ? row->reference[i] : value;
    const double expected = self->of_file ? value : row->reference[i];
    const double error = distance(actual, expected);
    squares += error * error;
    if (error > worst.error) worst = (__typeof__(worst)){i, error, actual, expected};
  }
  const double ratio = over_tolerance(squares, row->tolerance);
  if (ratio <= self->error_over_tolerance) return false;
  self->error_over_tolerance = ratio;
  TEXT_SET(self->worst, "%s: expected %.6g, actual %.6g at ", load->tensors[row->slot].spec.name,
           worst.expected, isnan(worst.actual) ? NAN : worst.actual);
  if (row->length > 1) TEXT_APPEND(self->worst, "channel %ld of ", worst.channel);
  TEXT_APPEND(self->worst, "the worst row: ");
  return true;
}

bool verdict_samples(uint64_t seed, int64_t index, int64_t count, int64_t wanted) {
  return index == 0 || index == count - 1 || random_below(seed, (uint64_t)index, count) < wanted;
}
