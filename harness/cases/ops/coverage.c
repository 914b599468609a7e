#include "harness/cases/ops/coverage.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

#include "harness/base/parallel.h"

/* The sample, and the most disputed units, each get about half a second, or else this many units.
 */
static const double ROUND_FLOPS = 1e10;
enum { LEAST_UNITS = 4, MOST_DISPUTED = 16 };

static const float JUDGED = -1;

typedef struct {
  const coverage_units *units;
  const judge_request *request;
  verdict *answer;
  float *disputes; /* for each unit: JUDGED, or above 1 where it is disputed */
  int64_t *chosen;
  int64_t chosen_count;
} coverage;

static double flops_of_chosen(const coverage *self) {
  double flops = 0;
  for (int64_t i = 0; i < self->chosen_count; i++)
    flops += self->units->flops(self->chosen[i], self->units->data);
  return flops;
}

static int64_t affordable_count(const coverage *self) {
  const double share = fmin(ROUND_FLOPS / flops_of_chosen(self), 1);
  return (int64_t)fmax(share * (double)self->chosen_count, LEAST_UNITS);
}

static void choose_all(coverage *self) {
  for (int64_t unit = 0; unit < self->units->count; unit++)
    self->chosen[self->chosen_count++] = unit;
}

static void choose_sample(coverage *self) {
  for (int64_t unit = 0; unit < self->units->count; unit++) {
    if (self->units->in_sample(unit, self->units->data)) self->chosen[self->chosen_count++] = unit;
  }
  const int64_t offered = self->chosen_count;
  const int64_t wanted = affordable_count(self);
  self->chosen_count = 0;
  for (int64_t i = 0; i < offered; i++) {
    if (verdict_samples(0, i, offered, wanted))
      self->chosen[self->chosen_count++] = self->chosen[i];
  }
}

static void choose_disputed(coverage *self) {
  for (int64_t unit = 0; unit < self->units->count; unit++) {
    if (self->disputes[unit] > 1) self->chosen[self->chosen_count++] = unit;
  }
}

/* They show a wrong kernel at once, even where there are too many disputes to settle. */
static void choose_most_disputed(coverage *self) {
  for (int64_t unit = 0; unit < self->units->count; unit++) {
    if (self->disputes[unit] <= 1) continue;
    int64_t at = self->chosen_count < MOST_DISPUTED ? self->chosen_count++ : MOST_DISPUTED;
    for (; at > 0 && self->disputes[self->chosen[at - 1]] < self->disputes[unit]; at--)
      self->chosen[at] = self->chosen[at - 1];
    self->chosen[at] = unit;
  }
  const int64_t wanted = affordable_count(self);
  if (wanted < self->chosen_count) self->chosen_count = wanted;
}

static void find_disputes(int64_t first, int64_t end, void *data) {
  const coverage *self = data;
  const double least = self->request->witness ? 0 : 2;
  for (int64_t unit = first; unit < end; unit++) {
    if (self->disputes[unit] == JUDGED) continue;
    const double dispute =
        self->units->dispute(unit, self->units->data) / self->request->tolerance_factor;
    self->disputes[unit] =
        isfinite(dispute) ? (float)fmin(fmax(dispute, least), FLT_MAX) : INFINITY;
  }
}

static bool judge_chosen(coverage *self) {
  const int64_t count = self->chosen_count;
  self->chosen_count = 0;
  for (int64_t i = 0; i < count; i++) self->disputes[self->chosen[i]] = JUDGED;
  return count == 0 || self->units->judge(self->chosen, count, self->units->data);
}

static bool is_wrong(const coverage *self) {
  return self->answer->error_over_tolerance > self->request->tolerance_factor;
}

static bool judge_in_rounds(coverage *self) {
  choose_sample(self);
  if (!judge_chosen(self)) return false;
  if (is_wrong(self)) return true;

  parallel_for(self->units->count, self->units->comparison_nanoseconds, find_disputes, self);
  choose_most_disputed(self);
  if (!judge_chosen(self)) return false;
  if (is_wrong(self)) return true;

  choose_disputed(self);
  return flops_of_chosen(self) > self->request->reference_flops || judge_chosen(self);
}

static void set_shares(const coverage *self) {
  double all = 0;
  double judged = 0;
  double unchecked = 0;
  for (int64_t unit = 0; unit < self->units->count; unit++) {
    const double rows = self->units->rows ? (double)self->units->rows(unit, self->units->data) : 1;
    all += rows;
    if (self->disputes[unit] == JUDGED) judged += rows;
    if (self->disputes[unit] > 1) unchecked += rows;
  }
  self->answer->judged_share = all > 0 ? judged / all : 1;
  self->answer->unchecked_share = all > 0 ? unchecked / all : 0;
}

bool coverage_judge(const coverage_units *units, const judge_request *request, verdict *answer) {
  coverage self = {units,
                   request,
                   answer,
                   calloc(units->count + 1, sizeof *self.disputes),
                   malloc((units->count + 1) * sizeof *self.chosen),
                   0};
  bool ok = self.disputes && self.chosen;
  if (ok && !request->sample) choose_all(&self);
  ok = ok && (request->sample ? judge_in_rounds(&self) : judge_chosen(&self));
  if (ok) set_shares(&self);
  free(self.disputes);
  free(self.chosen);
  return ok;
}
