#include "harness/run/shrink.h"

#include <math.h>

#include "harness/base/text.h"

typedef struct {
  pool single; /* of the one case being tried, on the failure's device and kernel */
  listed_case tried;
  test_case smallest;
  result *failure;
  bool still_fails;
  diagnostic *error;
} shrinker;

static bool note_outcome(const result *rows, int count, void *data, diagnostic *unused) {
  shrinker *self = data;
  const result_outcome *before = &self->failure->outcome;
  (void)unused;
  self->still_fails =
      count == 1 && rows->outcome.status == before->status && rows->outcome.fault == before->fault;
  if (self->still_fails) *self->failure = *rows;
  return true;
}

/* Axes that are at their defaults are freed to follow the others, as kv_len follows q_len. */
static test_case with_defaults_free(test_case spec) {
  for (int i = 0; spec.op->axes[i]; i++) {
    const bool follows = spec.op->axes[i]->derive || spec.op->default_of;
    if (follows && spec.values[i] == case_default(&spec, i)) spec.given &= ~(1U << i);
  }
  return spec;
}

static bool is_valid(test_case *spec) {
  diagnostic impossible;
  return case_complete(spec, &impossible);
}

/* Sets `still_fails`. False only where the run must stop. */
static bool try_value(shrinker *self, int index, double value) {
  test_case *spec = &self->tried.spec;
  self->still_fails = false;
  *spec = with_defaults_free(self->smallest);
  case_set(spec, index, value);
  if (!is_valid(spec)) return true;
  if (!pool_run(&self->single, self->error)) return false;
  if (self->still_fails) self->smallest = *spec;
  return true;
}

/* Tries the simpler values of one axis, the simplest first, until one still fails. */
static bool shrink_axis(shrinker *self, int index) {
  const axis *of = self->smallest.op->axes[index];
  const double value = self->smallest.values[index];
  self->still_fails = false;
  if (of->kind != AXIS_INTEGER) {
    const double plain = case_default(&self->smallest, index);
    return value == plain || try_value(self, index, plain);
  }
  const double steps[] = {of->min,
                          1,
                          case_default(&self->smallest, index),
                          floor(value / 16) * 8,
                          ceil(value / 2),
                          value - 32,
                          value - 8,
                          value - 1};
  for (int i = 0; i < COUNT_OF(steps) && !self->still_fails; i++) {
    bool fresh = steps[i] >= of->min && steps[i] < value;
    for (int earlier = 0; earlier < i; earlier++) fresh &= steps[earlier] != steps[i];
    if (fresh && !try_value(self, index, steps[i])) return false;
  }
  return true;
}

static bool shrink_all_axes(shrinker *self) {
  for (bool shrank = true; shrank;) {
    shrank = false;
    for (int i = 0; self->smallest.op->axes[i]; i++) {
      do {
        if (!shrink_axis(self, i)) return false;
        shrank |= self->still_fails;
      } while (self->still_fails);
    }
  }
  return true;
}

bool shrink_failure(const pool *run, result *failure, diagnostic *error) {
  device_list devices = {.count = 1};
  devices.items[0] = run->devices->items[failure->position % run->devices->count];
  run_options options = *run->options;
  options.timing.mode = TIMING_OFF;
  TEXT_SET(options.kernels, "%s", failure->kernel);

  shrinker self = {.smallest = run->cases->items[failure->position / run->devices->count].spec,
                   .failure = failure,
                   .error = error};
  const case_list one = {.count = 1, .items = &self.tried};
  self.single = *run;
  self.single.cases = &one;
  self.single.devices = &devices;
  self.single.options = &options;
  self.single.deliver = note_outcome;
  self.single.data = &self;
  pool_member standby = {0};
  if (options.python.count) self.single.standby = &standby; /* importing can take seconds */
  const bool ok = shrink_all_axes(&self);
  pool_member_release(&standby);
  return ok;
}
