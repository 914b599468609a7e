/* A unit is a row, numbered through all the outputs. The plugin is called from one thread only. */
#include "harness/ops/plugin_judge.h"

#include <math.h>
#include <stdlib.h>

#include "harness/base/text.h"
#include "harness/ops/coverage.h"
#include "harness/tensor/view.h"
#include "reference/element.h"

enum { SAMPLED_ROWS = 256 };

/* A plugin's reference gets each input through a call, and is about this much slower than ours. */
enum { SLOWDOWN = 25 };

typedef struct {
  int64_t rows; /* 0 for an input */
  /* A plugin's tolerance is known only for rows that were judged, so the least of those stands for
   * the others. The second is over the row's norm. */
  double least_tolerance, least_relative_tolerance;
} output;

typedef struct {
  hr_op_inputs inputs; /* first, so that the plugin's calls lead here */
  const hr_op *api;
  const workload *load;
  const workload *witness;
  verdict *answer;
  hr_tensor views[WORKLOAD_MAX_TENSORS];
  output outputs[WORKLOAD_MAX_TENSORS];
  int64_t rows, longest_row;
} judge;

/* An index outside the inputs gives NaN, which leaves the case unchecked. */
static double get_input(const hr_op_inputs *inputs, int tensor, int64_t index) {
  const judge *self = (const judge *)inputs;
  if (tensor < 0 || tensor >= self->load->buffer_count || self->load->tensors[tensor].spec.output)
    return NAN;
  const hr_tensor *view = &self->views[tensor];
  const int64_t length = view_row_length(view);
  if (index < 0 || index >= view_element_count(view)) return NAN;
  return element_get(view, view_row_offset(view, index / length) + index % length);
}

/* Also gives the row's index in its output. */
static verdict_row row_of(const judge *self, int64_t unit, int64_t *index) {
  int slot = 0;
  for (*index = unit; *index >= self->outputs[slot].rows; slot++)
    *index -= self->outputs[slot].rows;
  const int64_t length = view_row_length(&self->views[slot]);
  return (verdict_row){.slot = slot,
                       .offset = view_row_offset(&self->views[slot], *index),
                       .expected_offset = *index * length,
                       .length = length};
}

static double flops_of(int64_t unit, void *data) {
  const judge *self = data;
  (void)unit;
  return SLOWDOWN * self->load->flops / (double)self->rows;
}

static bool in_sample(int64_t unit, void *data) {
  const judge *self = data;
  int64_t index = 0;
  const int slot = row_of(self, unit, &index).slot;
  return verdict_samples(workload_seed(self->load, slot), index, self->outputs[slot].rows,
                         SAMPLED_ROWS);
}

static double dispute_of(int64_t unit, void *data) {
  const judge *self = data;
  int64_t index = 0;
  const verdict_row row = row_of(self, unit, &index);
  const verdict_difference found = verdict_differ(self->answer, self->load, self->witness, &row);
  const output *of = &self->outputs[row.slot];
  if (found.distance == 0) return 0;
  const double least = fmin(of->least_tolerance, of->least_relative_tolerance * found.norm);
  return isfinite(least) ? found.distance / least : INFINITY;
}

static void note_tolerance(output *self, const verdict_row *row) {
  double squares = 0;
  for (int64_t i = 0; i < row->length; i++) squares += row->reference[i] * row->reference[i];
  self->least_tolerance = fmin(self->least_tolerance, row->tolerance);
  self->least_relative_tolerance =
      fmin(self->least_relative_tolerance, row->tolerance / sqrt(squares));
}

static bool judge_units(const int64_t *units, int64_t count, void *data) {
  judge *self = data;
  double *expected = calloc(self->longest_row, sizeof *expected);
  if (!expected) return false;
  for (int64_t i = 0, index = 0; i < count; i++) {
    verdict_row row = row_of(self, units[i], &index);
    row.reference = expected;
    row.tolerance = fabs(self->api->reference(&self->inputs, row.slot, index, expected));
    note_tolerance(&self->outputs[row.slot], &row);
    if (verdict_compare(self->answer, self->load, &row))
      TEXT_APPEND(self->answer->worst, "row %ld", index);
  }
  free(expected);
  return true;
}

bool plugin_judge(const hr_op *api, const hr_op_case *spec, const workload *load,
                  const judge_request *request, verdict *answer) {
  judge self = {.inputs = {sizeof(hr_op_inputs), *spec, get_input},
                .api = api,
                .load = load,
                .witness = request->witness,
                .answer = answer};
  workload_views(load, NULL, self.views);
  for (int slot = 0; slot < load->buffer_count; slot++) {
    if (!load->tensors[slot].spec.output) continue;
    const hr_tensor *view = &self.views[slot];
    self.outputs[slot] = (output){view_row_count(view), INFINITY, INFINITY};
    self.rows += view_row_count(view);
    if (view_row_length(view) > self.longest_row) self.longest_row = view_row_length(view);
  }
  const coverage_units units = {.count = self.rows,
                                .comparison_nanoseconds = 100 + (double)self.longest_row,
                                .data = &self,
                                .flops = flops_of,
                                .in_sample = in_sample,
                                .dispute = dispute_of,
                                .judge = judge_units};
  return coverage_judge(&units, request, answer);
}
