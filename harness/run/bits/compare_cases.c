/* Runs the kernels on a card and on its simulator, and reports how their outputs differ. */
#include <stdlib.h>

#include "harness/base/array.h"
#include "harness/base/text.h"
#include "harness/cases/ops/case_file.h"
#include "harness/run/bits/compare.h"
#include "harness/run/bits/difference.h"
#include "harness/run/check/case_runner.h"

/* One output of one kernel, over all cases. */
typedef struct {
  const kernel *kernel;
  const char *output;
  int cases;
  int64_t elements, differing;
  uint64_t max_ulps;
} total;

typedef struct {
  bits_devices *devices;
  bits_report *report;
  int total_count;
  total *totals;

  workload load; /* of the case at hand */
  const registry *kernels;
  safetensors simulated[REGISTRY_MAX_KERNELS]; /* each kernel's outputs, until the card's come */
  int awaited;                                 /* how many of those there are */
} comparison;

typedef struct {
  char text[384];
} row_label;

static row_label label_of(const result *row) {
  row_label label;
  TEXT_SET(label.text, "%s%s%s", row->name, *row->kernel ? ", " : "", row->kernel);
  return label;
}

/* Reports a row that did not pass. A wrong output is still worth comparing. */
static bool take_outputs(comparison *self, const result *row, const kernel *ran,
                         safetensors *outputs) {
  const row_label label = label_of(row);
  const result_status status = row->outcome.status;
  if (status != STATUS_PASS)
    bits_add_outcome(self->report, row->device.id, label.text, &row->outcome);
  if (!ran || (status != STATUS_PASS && status != STATUS_WRONG)) return false;
  diagnostic error;
  if (case_file_add_outputs(&self->load, outputs, &error)) return true;
  bits_add_not_run(self->report, row->device.id, label.text, error.text);
  safetensors_free(outputs);
  return false;
}

static safetensors *simulated_outputs(comparison *self, const kernel *ran) {
  return ran ? &self->simulated[ran - self->kernels->items] : NULL;
}

static void take_simulated(const result *row, const kernel *ran, const verdict *answer,
                           void *data) {
  (void)answer;
  comparison *self = data;
  self->awaited += take_outputs(self, row, ran, simulated_outputs(self, ran));
}

static void add_to_total(comparison *self, const kernel *ran, const safetensors_entry *output,
                         const tensor_difference *found) {
  total *sum = NULL;
  for (int i = 0; i < self->total_count; i++) {
    if (self->totals[i].kernel == ran && strcmp(self->totals[i].output, output->name) == 0)
      sum = &self->totals[i];
  }
  if (!sum) sum = ARRAY_PUSH(self->totals, self->total_count);
  if (!sum) {
    bits_add_not_run(self->report, NULL, "the totals", "the host ran out of memory");
    return;
  }
  sum->kernel = ran;
  sum->output = output->name;
  sum->cases++;
  sum->elements += output->count;
  sum->differing += found->differing;
  if (found->max_ulps > sum->max_ulps) sum->max_ulps = found->max_ulps;
}

static json_object *first_json(const safetensors_entry *output, const tensor_difference *found) {
  if (!found->differing) return NULL;
  json_object *first = json_object_new_object();
  json_object *index = json_object_new_array();
  for (int axis = 0; axis < output->rank; axis++)
    json_object_array_add(index, json_object_new_int64(found->first[axis]));
  json_object_object_add(first, "index", index);
  for (int side = 0; side < 2; side++) {
    const bits_hex hex = bits_to_hex(found->first_bits[side], output->type->bytes);
    json_set_text(first, side ? "against_bits" : "bits", hex.text);
  }
  return first;
}

static void compare_output(comparison *self, const result *row, const kernel *ran,
                           const safetensors_entry *output, const safetensors_entry *simulated) {
  const tensor_difference found = difference_between(output, simulated);
  json_object *first = first_json(output, &found);
  json_object *entry = json_object_new_object();
  json_set_text(entry, "name", row->name);
  json_set_text(entry, "key", row->key);
  json_set_text(entry, "kernel", row->kernel);
  json_set_text(entry, "output", output->name);
  json_set_text(entry, "device", row->device.id);
  json_set_text(entry, "against", self->devices->simulator.device->info.identity.id);
  json_set_integer(entry, "elements", output->count);
  json_set_integer(entry, "differing", found.differing);
  json_object_object_add(entry, "max_ulps", json_object_new_uint64(found.max_ulps));
  json_object_object_add(entry, "first", first);
  json_object_array_add(self->report->outputs, entry);
  add_to_total(self, ran, output, &found);
  if (!first) return;
  const row_label label = label_of(row);
  bits_print(self->report, "%s: %ld of %ld differ, by up to %lu ulps; first %s%s: %s against %s",
             label.text, found.differing, output->count, found.max_ulps, output->name,
             json_line(json_get(first, "index")), json_get_text(first, "bits"),
             json_get_text(first, "against_bits"));
}

static void take_from_card(const result *row, const kernel *ran, const verdict *answer,
                           void *data) {
  (void)answer;
  comparison *self = data;
  const safetensors *simulated = simulated_outputs(self, ran);
  safetensors outputs = {0};
  if (take_outputs(self, row, ran, &outputs)) {
    for (int i = 0; i < simulated->count; i++)
      compare_output(self, row, ran, &outputs.entries[i], &simulated->entries[i]);
  }
  safetensors_free(&outputs);
}

/* The simulator goes first, since it refuses large cases. */
static void compare_case(comparison *self, const listed_case *listed, const run_options *options) {
  bits_devices *devices = self->devices;
  case_runner one = {.options = options,
                     .kernels = self->kernels,
                     .device = &devices->simulator.device->info,
                     .gpu_only = listed->gpu_only,
                     .finish = take_simulated,
                     .data = self};
  self->load = (workload){.spec = listed->spec};
  self->awaited = 0;
  case_runner_run(&one, &self->load, &devices->simulator);
  one.device = &devices->card.device->info;
  one.finish = take_from_card;
  if (self->awaited) case_runner_run(&one, &self->load, &devices->card);
  workload_free(&self->load);
  for (int i = 0; i < self->kernels->count; i++) safetensors_free(&self->simulated[i]);
}

static void print_totals(const comparison *self) {
  if (!self->total_count) return;
  bits_print(self->report, "%s against %s:", self->devices->card.device->info.identity.id,
             self->devices->simulator.device->info.identity.id);
  bits_print(self->report, "%-16s %-12s %6s %12s %12s %10s", "kernel", "output", "cases",
             "elements", "differ", "most ulps");
  for (const total *sum = self->totals; sum < self->totals + self->total_count; sum++) {
    bits_print(self->report, "%-16s %-12s %6d %12ld %12ld %10lu", sum->kernel->api->name,
               sum->output, sum->cases, sum->elements, sum->differing, sum->max_ulps);
  }
}

void compare_cases(bits_devices *devices, const case_list *cases, const run_options *options,
                   const registry *kernels, bits_report *report) {
  comparison self = {.devices = devices, .report = report, .kernels = kernels};
  const device *card = devices->card.device;
  for (int i = 0; i < cases->count && !card->poisoned; i++)
    compare_case(&self, &cases->items[i], options);
  if (card->poisoned)
    bits_add_not_run(report, card->info.identity.id, "the remaining kernels and cases",
                     BITS_CARD_LOST);
  print_totals(&self);
  free(self.totals);
}
