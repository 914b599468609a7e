#include "harness/cases/suite/selection.h"

#include <stdlib.h>
#include <string.h>

#include "harness/base/text.h"

static bool failed_in(const setting *place, const char *origin, diagnostic *error) {
  if (place->line) return failed_at(error, "%s:%d", origin, place->line);
  if (origin) return failed_at(error, "%s", origin);
  return failed_at(error, "argument %.100s=%.100s%s", place->name,
                   place->count ? place->values[0] : "", place->count > 1 ? ",..." : "");
}

bool selection_ops(const op_table *table, const setting *names, const char *origin, op_set *ops,
                   diagnostic *error) {
  for (int i = 0; i < names->count; i++) {
    const op *found = op_table_find(table, names->values[i], error);
    if (!found) return failed_in(names, origin, error);
    *ops |= 1U << op_table_index(table, found);
  }
  return true;
}

enum { MAX_NAMES = 127 };

bool selection_check_names(const op_table *table, const setting_group *group, op_set ops,
                           const char *origin, diagnostic *error) {
  const char *names[MAX_NAMES + 1] = {"op"};
  char of[256] = "";
  int count = 1;
  for (int i = 0; table->items[i]; i++) {
    if (!(ops & 1U << i)) continue;
    TEXT_APPEND(of, "%s%s", *of ? " or " : "", table->items[i]->name);
    for (const axis *const *known = table->items[i]->axes; *known && count < MAX_NAMES; known++) {
      if (text_find(names, (*known)->name) < 0) names[count++] = (*known)->name;
    }
  }
  for (int i = 0; i < group->count; i++) {
    const setting *item = &group->items[i];
    if (text_find(names, item->name) >= 0) continue;
    diagnostic_set(error, EXIT_BAD_INPUT, "unknown axis '%.100s' for %s", item->name, of);
    text_append_suggestion(error->text, sizeof error->text, names, item->name);
    return failed_in(item, origin, error);
  }
  return true;
}

static bool is_some_ops_choice(const op_table *table, const char *name, const char *text) {
  for (const op *const *each = table->items; *each; each++) {
    const int index = op_find_axis(*each, name);
    if (index >= 0 && (*each)->axes[index]->kind == AXIS_CHOICE &&
        axis_parse((*each)->axes[index], text, &(double){0}, &(diagnostic){0})) {
      return true;
    }
  }
  return false;
}

bool selection_set(selection *self, const setting *from, const char *origin, diagnostic *error) {
  if (strcmp(from->name, "op") == 0) {
    op_set ops = 0;
    if (!selection_ops(self->table, from, origin, &ops, error)) return false;
    self->foreign |= !(ops & 1U << op_table_index(self->table, self->op));
    return true;
  }
  const int index = op_find_axis(self->op, from->name);
  self->foreign |= index < 0;
  if (index < 0) return true;
  value_list *list = &self->axes[index];
  free(list->values);
  *list = (value_list){from->count, calloc(from->count, sizeof(double))};
  if (!list->values) return out_of_memory(error);
  for (int i = 0; i < from->count; i++) {
    if (axis_parse(self->op->axes[index], from->values[i], &list->values[i], error)) continue;
    if (!self->narrows || !is_some_ops_choice(self->table, from->name, from->values[i]))
      return failed_in(from, origin, error);
    list->values[i] = -1; /* no case has it */
  }
  return true;
}

bool selection_set_all(selection *self, const setting_group *from, const char *origin,
                       diagnostic *error) {
  for (int i = 0; i < from->count; i++) {
    if (!selection_set(self, &from->items[i], origin, error)) return false;
  }
  return true;
}

uint64_t selection_value_bits(const axis *of, double value) {
  const double rounded = of->kind == AXIS_REAL ? (float)value : value;
  uint64_t bits = 0;
  if (rounded != 0) memcpy(&bits, &rounded, sizeof bits);
  return bits;
}

static int by_value(const void *left, const void *right) {
  const double a = *(const double *)left, b = *(const double *)right;
  return (a > b) - (a < b);
}

void selection_sort(selection *self) {
  for (int index = 0; self->op->axes[index]; index++) {
    const value_list *list = &self->axes[index];
    if (list->count) qsort(list->values, list->count, sizeof *list->values, by_value);
  }
}

static int by_rounded_value(const void *left, const void *right) {
  const float a = (float)*(const double *)left, b = (float)*(const double *)right;
  return (a > b) - (a < b);
}

bool selection_allows(const selection *self, int index, double value) {
  const value_list *list = &self->axes[index];
  return list->count == 0 ||
         bsearch(&value, list->values, list->count, sizeof value,
                 self->op->axes[index]->kind == AXIS_REAL ? by_rounded_value : by_value);
}

bool selection_matches(const selection *self, const test_case *spec) {
  for (int i = 0; self->op->axes[i]; i++) {
    if (!selection_allows(self, i, spec->values[i])) return false;
  }
  return !self->foreign;
}

void selection_free(selection *self) {
  for (int i = 0; i < CASE_MAX_AXES; i++) free(self->axes[i].values);
}
