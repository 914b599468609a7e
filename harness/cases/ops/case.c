#include "harness/cases/ops/case.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "harness/base/text.h"
#include "harness/cases/ops/op.h"

enum { MAX_RANKS = 1024 };

const axis dtype_axis = {.name = "dtype",
                         .kind = AXIS_CHOICE,
                         .in_name = true,
                         .choices = (const char *const[]){"f16", "bf16", NULL}};
const axis batch_axis = {.name = "batch", .fallback = 1, .min = 1, .max = 1 << 24, .in_name = true};
const axis ragged_axis = {.name = "ragged", .kind = AXIS_BOOLEAN};
const axis tp_axis = {.name = "tp", .fallback = 1, .min = 1, .max = MAX_RANKS};
const axis inputs_axis = {
    .name = "inputs",
    .kind = AXIS_CHOICE,
    .choices = (const char *const[]){"normal", "edges", "sweep", "flat", NULL}};
const axis layout_axis = {.name = "layout",
                          .kind = AXIS_CHOICE,
                          .choices = (const char *const[]){"packed", "padded", "head_major",
                                                           "fused", "spread", "spread_far", NULL}};
const axis seed_axis = {.name = "seed", .max = 0x1p53 - 1};
const axis head_dim_axis = {
    .name = "head_dim", .fallback = 64, .min = 1, .max = 1 << 16, .in_name = true};

static bool check_range(const axis *self, double value, diagnostic *error) {
  if (self->kind > AXIS_REAL || (value >= self->min && value <= self->max)) return true;
  return bad_input(error, "%s: %.16g is out of range; it must be from %.16g to %.16g", self->name,
                   value, self->min, self->max);
}

bool axis_parse(const axis *self, const char *text, double *value, diagnostic *error) {
  static const char *const booleans[] = {"false", "true", "no", "yes", "off", "on", "0", "1", NULL};
  if (self->kind == AXIS_BOOLEAN) {
    const int found = text_find(booleans, text);
    *value = found % 2;
    return found >= 0 || bad_input(error, "%s: '%.100s' is not true or false", self->name, text);
  }
  if (self->kind == AXIS_CHOICE) {
    *value = text_find(self->choices, text);
    if (*value >= 0) return true;
    diagnostic_set(error, EXIT_BAD_INPUT, "%s: unknown value '%.100s'", self->name, text);
    text_append_suggestion(error->text, sizeof error->text, self->choices, text);
    return false;
  }
  const bool whole = self->kind == AXIS_INTEGER;
  if (!text_to_real(text, value) || (whole && *value != floor(*value))) {
    return bad_input(error, "%s: '%.100s' is not a %snumber", self->name, text,
                     whole ? "whole " : "");
  }
  *value += 0.0; /* -0 becomes 0 */
  return check_range(self, *value, error);
}

bool axis_same(const axis *self, double a, double b) {
  return self->kind == AXIS_REAL ? (float)a == (float)b : a == b;
}

double case_default(const test_case *self, int index) {
  const axis *of = self->op->axes[index];
  if (self->op->default_of) return self->op->default_of(self, index);
  return of->derive ? of->derive(self) : of->fallback;
}

void case_fill_defaults(test_case *self) {
  for (int i = 0; self->op->axes[i]; i++) {
    if (!case_is_given(self, i)) self->values[i] = case_default(self, i);
  }
}

bool case_complete(test_case *self, diagnostic *error) {
  for (int i = 0; self->op->axes[i]; i++) {
    if (!case_is_given(self, i)) self->values[i] = case_default(self, i);
    if (!check_range(self->op->axes[i], self->values[i], error)) return false;
  }
  return self->op->validate(self, error);
}

static bool is_default(const test_case *self, int index) {
  return axis_same(self->op->axes[index], self->values[index], case_default(self, index));
}

static void append_setting(const test_case *self, int index, char *text, size_t size) {
  const axis *of = self->op->axes[index];
  const int64_t whole = case_get(self, index);
  text_append(text, size, " %s=", of->name);
  switch (of->kind) {
    case AXIS_INTEGER: text_append(text, size, "%ld", whole); break;
    case AXIS_REAL: text_append_real(text, size, self->values[index]); break;
    case AXIS_BOOLEAN: text_append(text, size, "%s", whole ? "true" : "false"); break;
    case AXIS_CHOICE: text_append(text, size, "%s", of->choices[whole]); break;
  }
}

static int by_axis_name(const void *a, const void *b, void *of) {
  const axis *const *axes = ((const op *)of)->axes;
  return strcmp(axes[*(const int *)a]->name, axes[*(const int *)b]->name);
}

void case_key(const test_case *self, char *text, size_t size) {
  int changed[CASE_MAX_AXES];
  size_t count = 0;
  for (int i = 0; self->op->axes[i]; i++) {
    if (!is_default(self, i)) changed[count++] = i;
  }
  qsort_r(changed, count, sizeof *changed, by_axis_name, (void *)self->op);
  snprintf(text, size, "op=%s", self->op->name);
  for (size_t i = 0; i < count; i++) append_setting(self, changed[i], text, size);
}

void case_name(const test_case *self, char *text, size_t size) {
  snprintf(text, size, "%s %s b%ld", self->op->name, dtype_axis.choices[case_get(self, DTYPE)],
           case_get(self, BATCH));
  self->op->append_name(self, text, size);
  for (int i = 0; self->op->axes[i]; i++) {
    const axis *of = self->op->axes[i];
    if (of->in_name || is_default(self, i)) continue;
    if (of->kind == AXIS_BOOLEAN && case_get(self, i)) {
      text_append(text, size, " %s", of->name);
    } else {
      append_setting(self, i, text, size);
    }
  }
}

json_object *case_to_json(const test_case *self) {
  json_object *object = json_object_new_object();
  json_set_text(object, "op", self->op->name);
  for (int i = 0; self->op->axes[i]; i++) {
    const axis *of = self->op->axes[i];
    switch (of->kind) {
      case AXIS_INTEGER: json_set_integer(object, of->name, case_get(self, i)); break;
      case AXIS_REAL: json_set_real(object, of->name, self->values[i]); break;
      case AXIS_BOOLEAN: json_set_bool(object, of->name, case_get(self, i)); break;
      case AXIS_CHOICE: json_set_text(object, of->name, of->choices[case_get(self, i)]); break;
    }
  }
  return object;
}

/* Returns the axis that leaves a rank with nothing, or -1. */
static int share_out(const test_case *self, int ranks, test_case *local) {
  *local = *self;
  for (int i = 0; self->op->axes[i]; i++) {
    const hr_sharding mode = self->op->axes[i]->sharding;
    if (mode == HR_SHARD_REPLICATE) continue;
    local->values[i] = (double)shard_units(case_get(self, i), mode, ranks);
    if (local->values[i] == 0) return i;
  }
  return -1;
}

bool case_shard(const test_case *self, test_case *local, diagnostic *why) {
  const int stuck = share_out(self, (int)case_get(self, TP), local);
  if (stuck < 0) return true;
  diagnostic_set(why, EXIT_NO_VERDICT, "%s=%ld cannot be shared among tp=%ld ranks; tp can be 1",
                 self->op->axes[stuck]->name, case_get(self, stuck), case_get(self, TP));
  for (int ranks = 2; ranks <= MAX_RANKS; ranks++) {
    if (share_out(self, ranks, local) < 0) TEXT_APPEND(why->text, ", %d", ranks);
  }
  return false;
}
