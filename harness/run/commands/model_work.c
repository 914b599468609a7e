#include "harness/run/commands/model_work.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "harness/base/text.h"
#include "harness/cases/model/cases.h"
#include "harness/cases/model/describe.h"

static bool has_keys_and_values(const model *self) {
  for (int i = 0; i < self->count; i++) {
    const layer_shape *shape = &self->layers[i].shape;
    if (shape->kind != LAYER_OTHER && !layer_is_recurrent(shape)) return true;
  }
  return false;
}

bool model_work_open(model_work **self, const hr_options *given, const device_list *devices,
                     setting_group *arguments, suite *to, diagnostic *error) {
  model_work *work = *self = calloc(1, sizeof *work);
  if (!work || !(work->path = strdup(given->model))) return out_of_memory(error);
  work->training = given->training;
  work->weights = NAN;
  to->origin = given->model;
  const bool ok = (!given->weights || weights_parse(given->weights, &work->weights, error)) &&
                  model_read(work->path, &work->model, error) &&
                  loads_read(&work->model, arguments, &work->loads, error);
  if (ok && !has_keys_and_values(&work->model)) group_remove(arguments, "kv_len");
  return ok && model_add_sweeps(&work->model, given->training, devices, arguments, to, error);
}

void model_work_free(model_work *self) {
  if (!self) return;
  model_free(&self->model);
  free(self->loads.items);
  free(self->path);
  free(self);
}

static void add_verdict(sink *out, const char *name, result_status status, const char *reason) {
  result_outcome outcome = {.status = status};
  TEXT_SET(outcome.reason, "%s", reason);
  sink_add_verdict(out, "model", name, &outcome);
}

static void name_unchecked(sink *out, FILE *text, const char *name, const char *why) {
  fputs("No verdict on ", text);
  text_write_line(text, name);
  fputs(": ", text);
  text_write_line(text, why);
  fputc('\n', text);
  add_verdict(out, name, STATUS_UNCHECKED, why);
}

json_object *model_work_report_layers(const model_work *self, sink *out, FILE *text) {
  char name[320];
  model_print(&self->model, self->path, text);
  for (int i = 0; i < self->model.count; i++) {
    const layer_shape *shape = &self->model.layers[i].shape;
    if (shape->kind == LAYER_OTHER) {
      name_unchecked(out, text, shape->what, "no op covers these layers");
    } else if (self->training && !layer_has_backward(shape)) {
      TEXT_SET(name, "the %s layers' backward pass", layer_kind_name(shape->kind));
      name_unchecked(out, text, name, "no op covers it");
    }
  }
  json_object_object_foreach(self->model.not_understood, key, why) {
    TEXT_SET(name, "the key %s", key);
    name_unchecked(out, text, name, json_object_get_string(why));
  }
  json_object *object = model_to_json(&self->model);
  sink_set_json(out, "model", object);
  return object;
}

typedef struct {
  const model *model;
  double weights;
  sink *out;
  FILE *text;
  json_object *summary, *placements;
  int answers[FIT_NO + 1];
} fit_report;

static void report_placement(fit_report *self, model_load load, const model_needs *needs,
                             const device_info *card) {
  const double memory = (double)card->limits.memory_bytes;
  const model_fit fit = model_fit_of(self->model, load, self->weights, memory);
  char name[192], verdict[192] = "";
  fit_append_verdict(verdict, sizeof verdict, needs, &fit, memory);
  fprintf(self->text, "  %s: %s\n", card->identity.id, verdict);
  fit_print_limits(self->model, &fit, self->text);

  json_object *placement = json_object_new_object();
  json_set_text(placement, "device", card->identity.id);
  needs_add_json(placement, load, needs);
  fit_add_json(placement, &fit, memory);
  if (json_object_array_length(self->placements) == 0) fit_add_json(self->summary, &fit, memory);
  json_object_array_add(self->placements, placement);

  self->answers[fit.answer]++;
  if (fit.answer == FIT_UNKNOWN && isnan(self->weights)) return; /* the question was not put */
  static const result_status statuses[] = {
      [FIT_UNKNOWN] = STATUS_UNCHECKED, [FIT_YES] = STATUS_PASS, [FIT_NO] = STATUS_WRONG};
  TEXT_SET(name, "tp=%.0f batch=%.0f kv_len=%.0f on %s", load.tp, load.batch, load.length,
           card->identity.id);
  add_verdict(self->out, name, statuses[fit.answer], verdict);
}

bool model_work_report_fit(const model_work *self, const device_list *devices, sink *out,
                           FILE *text, diagnostic *error) {
  fit_report report = {.model = &self->model, .weights = self->weights, .out = out, .text = text};
  if (isnan(report.weights) && !weights_beside(self->path, &report.weights, error)) return false;
  report.summary = model_work_report_layers(self, out, text);
  report.placements = json_add_array(report.summary, "placements");
  bool some_split = false;
  for (int i = 0; i < self->loads.count; i++) {
    const model_load load = self->loads.items[i];
    const model_needs needs = model_needs_of(&self->model, load, report.weights);
    some_split |= needs.splits;
    if (i == 0) needs_add_json(report.summary, load, &needs);
    needs_print(&self->model, load, &needs, text);
    for (const device_info *on = devices->items; on < devices->items + devices->count; on++) {
      if (device_has_real_memory(on)) report_placement(&report, load, &needs, on);
    }
  }
  if (json_object_array_length(report.placements) == 0) {
    fit_add_json(report.summary, &(model_fit){FIT_UNKNOWN, NAN, NAN, NAN, NAN}, NAN);
    fputs("To see whether it fits, name a card, such as --device sim:h100-sxm.\n", text);
  }
  const bool all_fit = report.answers[FIT_YES] && !report.answers[FIT_UNKNOWN];
  answer_add_json(report.summary, report.answers[FIT_NO] ? FIT_NO
                                  : all_fit              ? FIT_YES
                                                         : FIT_UNKNOWN);
  if (!some_split)
    name_unchecked(out, text, "the model", "tp cannot share out every layer's heads");
  json_set_text(report.summary, "not_counted", MODEL_NOT_COUNTED);
  fprintf(text, "Not counted: %s.\n\n", MODEL_NOT_COUNTED);
  return true;
}
