/* Holds the outputs of a plugin's op to that plugin's reference, a unit at a time. The harness
 * lists each unit's rows itself, so a row that the reference leaves out cannot pass. */
#include <math.h>
#include <pthread.h>
#include <stdlib.h>

#include "harness/base/text.h"
#include "harness/cases/ops/coverage.h"
#include "harness/cases/ops/plugin/plugin.h"
#include "harness/cases/tensor/view.h"

enum { SAMPLED_ROWS = 256 };

/* A plugin's reference gets its inputs through calls, and is about this much slower than ours. */
enum { SLOWDOWN = 25 };

typedef struct {
  int64_t first_row; /* rows are numbered through all the outputs */
  int64_t rows;      /* 0 for an input */
  /* A plugin's tolerance is known only for rows that were judged, so the least of those stands for
   * the others. The second is over the row's norm. */
  double least_tolerance, least_relative_tolerance;
} output;

typedef struct {
  plugin_handle handle;
  const workload *witness;
  verdict *answer;
  output *outputs; /* for each tensor */
  int64_t rows, elements;
  int64_t *unit_starts; /* where each unit's rows start in `unit_rows`, and the last one's end */
  int64_t *unit_rows;
  int64_t *row_units;    /* for each row: its unit, until the reference has given it */
  const int64_t *chosen; /* the units that are being judged */
  pthread_mutex_t lock;  /* over the least tolerances */
} judge;

enum { NO_UNIT = -1 };

/* One call of the reference. Several may be running. */
typedef struct {
  plugin_handle handle; /* first, so that the plugin's calls lead here */
  judge *owner;
  int64_t unit;
  verdict *answer;
} unit_call;

static void leave_undefined(verdict *answer, const char *cause) {
  answer->undefined_rows++;
  answer->undefined_cause = cause;
}

/* `index` counts within the tensor. */
static verdict_row row_at(const judge *self, int tensor, int64_t index) {
  const hr_tensor *view = &self->handle.load->tensors[tensor].view;
  const int64_t length = view_row_length(view);
  return (verdict_row){.tensor_index = tensor,
                       .offset = view_row_offset(view, index),
                       .expected_offset = index * length,
                       .length = length};
}

static int tensor_of(const judge *self, int64_t row) {
  int tensor = 0;
  while (row >= self->outputs[tensor].first_row + self->outputs[tensor].rows) tensor++;
  return tensor;
}

static int64_t rows_of(int64_t unit, void *data) {
  const judge *self = data;
  return self->unit_starts[unit + 1] - self->unit_starts[unit];
}

static double reference_flops(const hr_workload *api) {
  return api->reference_flops > 0 ? api->reference_flops : SLOWDOWN * api->flops;
}

static double flops_of(int64_t unit, void *data) {
  const judge *self = data;
  return reference_flops(&self->handle.api) / (double)self->rows * (double)rows_of(unit, data);
}

static bool in_sample(int64_t unit, void *data) {
  const judge *self = data;
  for (int64_t i = self->unit_starts[unit]; i < self->unit_starts[unit + 1]; i++) {
    const int tensor = tensor_of(self, self->unit_rows[i]);
    const output *of = &self->outputs[tensor];
    if (verdict_samples(workload_seed(self->handle.load, tensor),
                        self->unit_rows[i] - of->first_row, of->rows, SAMPLED_ROWS)) {
      return true;
    }
  }
  return false;
}

static double dispute_of_row(const judge *self, int64_t number) {
  const int tensor = tensor_of(self, number);
  const output *of = &self->outputs[tensor];
  const verdict_row row = row_at(self, tensor, number - of->first_row);
  const verdict_difference found =
      verdict_differ(self->answer, self->handle.load, self->witness, &row);
  if (found.distance == 0) return 0;
  const double least = fmin(of->least_tolerance, of->least_relative_tolerance * found.norm);
  return isfinite(least) ? found.distance / least : INFINITY;
}

static double dispute_of(int64_t unit, void *data) {
  const judge *self = data;
  double worst = 0;
  for (int64_t i = self->unit_starts[unit]; i < self->unit_starts[unit + 1]; i++)
    worst = fmax(worst, dispute_of_row(self, self->unit_rows[i]));
  return worst;
}

static void note_tolerance(judge *self, const verdict_row *row) {
  output *of = &self->outputs[row->tensor_index];
  double squares = 0;
  for (int64_t i = 0; i < row->length; i++) squares += row->reference[i] * row->reference[i];
  pthread_mutex_lock(&self->lock);
  of->least_tolerance = fmin(of->least_tolerance, row->tolerance);
  of->least_relative_tolerance = fmin(of->least_relative_tolerance, row->tolerance / sqrt(squares));
  pthread_mutex_unlock(&self->lock);
}

static void append_row_name(const hr_workload *api, int tensor, int64_t index, verdict *answer) {
  char name[128];
  TEXT_SET(name, "row %ld", index);
  if (api->op->name_row) api->op->name_row(api, tensor, index, name, sizeof name);
  TEXT_APPEND(answer->worst, "%.*s", (int)sizeof name, name);
}

static void expect(const hr_workload *api, int tensor, int64_t index, const double *values,
                   double tolerance) {
  const unit_call *call = (const unit_call *)api;
  judge *self = call->owner;
  const workload *load = self->handle.load;
  const output *of = tensor >= 0 && tensor < load->tensor_count ? &self->outputs[tensor] : NULL;
  if (!of || index < 0 || index >= of->rows ||
      self->row_units[of->first_row + index] != call->unit) {
    leave_undefined(call->answer, "it gave a row twice, or one that is not in the unit");
    return;
  }
  self->row_units[of->first_row + index] = NO_UNIT;
  verdict_row row = row_at(self, tensor, index);
  row.reference = values;
  row.tolerance = fabs(tolerance);
  note_tolerance(self, &row);
  if (verdict_compare(call->answer, load, &row)) append_row_name(api, tensor, index, call->answer);
}

static bool judge_unit(int64_t nth, verdict *answer, void *data) {
  judge *self = data;
  unit_call call = {self->handle, self, self->chosen[nth], answer};
  const int64_t *first = self->unit_rows + self->unit_starts[call.unit];
  const int64_t *end = self->unit_rows + self->unit_starts[call.unit + 1];
  if (first == end) return true;
  call.handle.api.expect = expect;
  if (!call.handle.api.op->reference(&call.handle.api, call.unit)) return false;
  for (const int64_t *row = first; row < end; row++) {
    if (self->row_units[*row] != NO_UNIT)
      leave_undefined(answer, "it left them out of their units");
  }
  return true;
}

static bool judge_units(const int64_t *units, int64_t count, void *data) {
  judge *self = data;
  const hr_workload *api = &self->handle.api;
  self->chosen = units;
  if (api->op->concurrent_reference) {
    /* An op that only moves data may count no FLOPs. */
    const double flops =
        fmax(reference_flops(api), SLOWDOWN * (double)self->elements) / (double)api->unit_count;
    return verdict_run_tasks(self->answer, count, flops, judge_unit, self);
  }
  for (int64_t i = 0; i < count; i++) {
    if (!judge_unit(i, self->answer, self)) return false;
  }
  return true;
}

static void number_rows(judge *self) {
  const workload *load = self->handle.load;
  for (int i = 0; i < load->tensor_count; i++) {
    const workload_tensor *tensor = &load->tensors[i];
    const int64_t rows = tensor_is_output(&tensor->spec) ? view_row_count(&tensor->view) : 0;
    self->outputs[i] = (output){self->rows, rows, INFINITY, INFINITY};
    self->rows += rows;
    self->elements += rows * view_row_length(&tensor->view);
  }
}

/* A counting sort of the rows by their units. */
static void list_rows_by_unit(judge *self) {
  const hr_workload *api = &self->handle.api;
  int64_t *units = self->row_units;
  for (int tensor = 0; tensor < self->handle.load->tensor_count; tensor++) {
    const output *of = &self->outputs[tensor];
    for (int64_t index = 0; index < of->rows; index++) {
      const int64_t unit = api->op->unit_of(api, tensor, index);
      const bool exists = unit >= 0 && unit < api->unit_count;
      units[of->first_row + index] = exists ? unit : NO_UNIT;
      if (exists) self->unit_starts[unit]++;
      if (!exists) leave_undefined(self->answer, "unit_of puts them in no unit below unit_count");
    }
  }
  /* Each entry becomes its unit's end, and then falls to its start as the rows are placed. */
  for (int64_t unit = 0; unit < api->unit_count; unit++)
    self->unit_starts[unit + 1] += self->unit_starts[unit];
  for (int64_t row = self->rows - 1; row >= 0; row--) {
    if (units[row] != NO_UNIT) self->unit_rows[--self->unit_starts[units[row]]] = row;
  }
}

bool plugin_judge(const workload *load, const judge_request *request, verdict *answer) {
  judge self = {.handle = plugin_handle_of(load),
                .witness = request->witness,
                .answer = answer,
                .outputs = calloc(load->tensor_count, sizeof(output)),
                .lock = PTHREAD_MUTEX_INITIALIZER};
  if (!self.outputs) return false;
  number_rows(&self);
  const int64_t count = self.handle.api.unit_count;
  self.unit_starts = calloc((size_t)count + 1, sizeof *self.unit_starts);
  self.unit_rows = calloc(self.rows + 1, sizeof *self.unit_rows);
  self.row_units = calloc(self.rows + 1, sizeof *self.row_units);
  const coverage_units units = {
      .count = count,
      .comparison_nanoseconds = (double)(100 * self.rows + self.elements) / (double)count,
      .data = &self,
      .rows = rows_of,
      .flops = flops_of,
      .in_sample = in_sample,
      .dispute = dispute_of,
      .judge = judge_units};
  bool ok = self.unit_starts && self.unit_rows && self.row_units;
  if (ok) list_rows_by_unit(&self);
  ok = ok && coverage_judge(&units, request, answer);
  free(self.outputs);
  free(self.unit_starts);
  free(self.unit_rows);
  free(self.row_units);
  return ok;
}
