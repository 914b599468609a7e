#include "harness/run/ratios/targets.h"

#include <stdlib.h>
#include <strings.h>

#include "harness/base/array.h"
#include "harness/base/text.h"
#include "harness/base/tsv.h"
#include "harness/cases/ops/op.h"
#include "harness/cases/suite/case_list.h"
#include "harness/cases/suite/expand.h"
#include "harness/cases/suite/shipped.h"

extern const char *const shipped_targets[];

enum { WORK, CASES, SHAPES, KERNEL, AGAINST, TARGET, COLUMN_COUNT };
static const char *const columns[] = {"work", "cases", "shapes", "kernel", "against", "target"};

bool target_add_words(setting_group *group, const char *words, diagnostic *error) {
  char *copy = strdup(words);
  if (!copy) return out_of_memory(error);
  bool ok = true;
  char *rest = NULL;
  for (char *word = strtok_r(copy, " ", &rest); ok && word; word = strtok_r(NULL, " ", &rest)) {
    ok = strchr(word, '=') ? group_add_argument(group, word, error)
                           : bad_input(error, "'%.100s' is not axis=value", word);
  }
  free(copy);
  return ok;
}

static bool names_op(const setting_group *cases, const op *candidate) {
  const setting *ops = group_find(cases, "op");
  for (int i = 0; ops && i < ops->count; i++) {
    if (strcasecmp(ops->values[i], candidate->name) == 0) return true;
  }
  return !ops;
}

/* Some op of the target must have the axis, and take the value. */
static bool check_value(const setting_group *cases, const char *name, const char *text,
                        diagnostic *error) {
  if (strcmp(name, "op") == 0) return op_table_find(&builtin_ops, text, error) != NULL;
  diagnostic why;
  diagnostic_set(&why, EXIT_BAD_INPUT, "no op of this target has an axis '%.100s'", name);
  for (const op *const *each = builtin_ops.items; *each; each++) {
    const int index = names_op(cases, *each) ? op_find_axis(*each, name) : -1;
    double value = 0;
    if (index >= 0 && axis_parse((*each)->axes[index], text, &value, &why)) return true;
  }
  *error = why;
  return false;
}

static bool read_cases(const char *words, setting_group *cases, diagnostic *error) {
  if (!target_add_words(cases, words, error)) return false;
  for (const setting *item = cases->items; item < cases->items + cases->count; item++) {
    for (int i = 0; i < item->count; i++) {
      if (!check_value(cases, item->name, item->values[i], error)) return false;
    }
  }
  return true;
}

static bool copy_cell(const tsv_row *row, int column, char *text, size_t size, diagnostic *error) {
  return (size_t)snprintf(text, size, "%s", row->cells[column]) < size ||
         bad_input(error, "%s: it is longer than %zu bytes", columns[column], size - 1);
}

bool target_twin_op(const speed_target *target, const op **twin, diagnostic *error) {
  if (strncasecmp(target->against, TARGET_TWIN, strlen(TARGET_TWIN)) != 0) return true;
  *twin = op_table_find(&builtin_ops, target->against + strlen(TARGET_TWIN), error);
  return *twin != NULL;
}

static bool check_sides(const speed_target *target, diagnostic *error) {
  if (text_find((const char *[]){TARGET_COPY, TARGET_GEMM, NULL}, target->kernel) >= 0)
    return bad_input(error, "kernel: '%s' is a ceiling, which goes in `against`", target->kernel);
  const op *twin = NULL;
  if (!target_twin_op(target, &twin, error)) return failed_at(error, "against");
  return strcasecmp(target->kernel, target->against) != 0 ||
         bad_input(error, "it compares '%s' with itself", target->kernel);
}

static bool is_heading(const tsv_row *row) {
  for (int i = 0; i < COLUMN_COUNT; i++) {
    if (strcasecmp(row->cells[i], columns[i]) != 0) return false;
  }
  return true;
}

static bool add_target(const tsv_row *row, void *data, diagnostic *error) {
  target_list *list = data;
  if (row->count != COLUMN_COUNT) {
    return bad_input(error,
                     "it has %d of the 6 columns, which tabs separate: work, cases, shapes, "
                     "kernel, against and target",
                     row->count);
  }
  if (is_heading(row)) return true;
  for (int i = 0; i < COLUMN_COUNT; i++) {
    if (!*row->cells[i]) return bad_input(error, "%s: it is empty", columns[i]);
  }
  speed_target *target = ARRAY_APPEND(list->items, list->count, error);
  if (!target) return false;
  static const axis shapes_axis = {.name = "shapes", .min = 1, .max = CASE_LIST_LIMIT};
  double shapes = 0;
  if (!axis_parse(&shapes_axis, row->cells[SHAPES], &shapes, error)) return false;
  target->shapes = (int)shapes;
  if (!text_to_real(row->cells[TARGET], &target->ratio) || !(target->ratio > 0)) {
    return bad_input(error, "target: '%.100s' is not a positive number, such as 0.95",
                     row->cells[TARGET]);
  }
  return copy_cell(row, WORK, target->work, sizeof target->work, error) &&
         copy_cell(row, KERNEL, target->kernel, sizeof target->kernel, error) &&
         copy_cell(row, AGAINST, target->against, sizeof target->against, error) &&
         check_sides(target, error) &&
         (read_cases(row->cells[CASES], &target->cases, error) || failed_at(error, "cases"));
}

bool targets_read(const char *path, target_list *list, diagnostic *error) {
  if (!path) return tsv_parse("targets.tsv", *shipped_targets, add_target, list, error);
  return tsv_read(path, add_target, list, error) &&
         (list->count > 0 || bad_input(error, "%s: it holds no target", path));
}

bool targets_limit_to_suite(target_list *list, const char *word, diagnostic *error) {
  suite source = {0};
  const bool ok = shipped_or_file_read(word, &source, error) &&
                  expand_suite(&builtin_ops, &source, &(setting_group){0}, &list->suite, error);
  suite_free(&source);
  return ok;
}

bool targets_count_case(const target_list *list, const test_case *spec) {
  char key[512];
  char listed[512];
  case_key(spec, key, sizeof key);
  for (int i = 0; i < list->suite.count; i++) {
    case_key(&list->suite.items[i].spec, listed, sizeof listed);
    if (strcmp(key, listed) == 0) return true;
  }
  return list->suite.count == 0;
}

void targets_free(target_list *list) {
  case_list_free(&list->suite);
  for (int i = 0; i < list->count; i++) group_free(&list->items[i].cases);
  free(list->items);
  *list = (target_list){0};
}

static bool has_a_value(const setting *wanted, const test_case *spec) {
  const int index = op_find_axis(spec->op, wanted->name);
  for (int i = 0; index >= 0 && i < wanted->count; i++) {
    const axis *of = spec->op->axes[index];
    double value = 0;
    diagnostic of_another_op;
    if (axis_parse(of, wanted->values[i], &value, &of_another_op) &&
        axis_same(of, value, spec->values[index])) {
      return true;
    }
  }
  return false;
}

bool target_covers(const speed_target *target, const test_case *spec) {
  const setting_group *cases = &target->cases;
  for (const setting *item = cases->items; item < cases->items + cases->count; item++) {
    if (strcmp(item->name, "op") != 0 && !has_a_value(item, spec)) return false;
  }
  return names_op(cases, spec->op);
}
