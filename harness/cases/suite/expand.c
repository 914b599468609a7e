#include "harness/cases/suite/expand.h"

#include "harness/cases/suite/exclusions.h"

/* A step is a value read or a row tried. Rows and lists can multiply without making more cases. */
enum { SPARE_STEPS = 10000000, STEPS_A_CASE = 100 };

typedef struct {
  const op_table *table;
  const suite *source;
  const setting_group *arguments;
  bool narrows[GROUP_MAX_SETTINGS]; /* by argument; the others set their axis */
  case_list *cases;                 /* NULL while only counting */
  double count;
  int64_t steps;
  exclusions *excluded[OP_MAX_OPS]; /* of the sweep in hand; each is made when first needed */
  diagnostic *error;
} expansion;

/* One op of one row of a sweep. */
typedef struct {
  const sweep *from;
  const setting_group *row;
  selection values;
  selection filter;
} product;

static const setting_group no_settings = {0};

static int row_count(const sweep *from) { return from->each.count ? from->each.count : 1; }

static const setting_group *row_of(const sweep *from, int index) {
  return from->each.count ? &from->each.items[index] : &no_settings;
}

static bool failed_in(const expansion *self, const sweep *from, const setting_group *row) {
  const int line = row->line ? row->line : from->settings.line;
  if (line) return failed_at(self->error, "%s:%d", self->source->origin, line);
  return failed_at(self->error, "%s", self->source->origin ? self->source->origin : "arguments");
}

static bool check_steps(const expansion *self, const product *work) {
  if (self->steps <= SPARE_STEPS + STEPS_A_CASE * (int64_t)self->count) return true;
  diagnostic_set(
      self->error, EXIT_BAD_INPUT,
      "its lists and its rows of each and exclude take over %d steps, and %d a case, to work out; "
      "split the sweep, or use fewer rows that hold several lists",
      SPARE_STEPS, STEPS_A_CASE);
  return failed_in(self, work->from, &no_settings);
}

static int64_t value_count(const setting_group *group) {
  int64_t count = 0;
  for (int i = 0; i < group->count; i++) count += group->items[i].count;
  return count;
}

static bool find_ops(const expansion *self, const sweep *from, const setting_group *row,
                     op_set *ops) {
  const setting *names = group_find(row, "op");
  if (!names) names = group_find(&from->settings, "op");
  if (names && names->count > OP_MAX_OPS) { /* it is read again for each row */
    diagnostic_set(self->error, EXIT_BAD_INPUT, "op lists more than %d", OP_MAX_OPS);
    return failed_in(self, from, row);
  }
  if (names) return selection_ops(self->table, names, self->source->origin, ops, self->error);
  diagnostic_set(self->error, EXIT_BAD_INPUT, "no op is given; add one, such as op%sprefill",
                 self->source->origin ? ": " : "=");
  return failed_in(self, from, row);
}

static bool select_values(const expansion *self, product *work) {
  work->filter.narrows = true;
  const char *origin = self->source->origin;
  if (!selection_set_all(&work->values, &work->from->settings, origin, self->error) ||
      !selection_set_all(&work->values, work->row, origin, self->error)) {
    return false;
  }
  for (int i = 0; i < self->arguments->count; i++) {
    selection *target = self->narrows[i] ? &work->filter : &work->values;
    if (!selection_set(target, &self->arguments->items[i], NULL, self->error)) return false;
  }
  selection_sort(&work->filter);
  /* Narrowed before it is counted, so that a small part of a vast suite can run. */
  for (int index = 0; work->values.op->axes[index]; index++) {
    value_list *list = &work->values.axes[index];
    int kept = 0;
    for (int i = 0; i < list->count; i++) {
      if (selection_allows(&work->filter, index, list->values[i]))
        list->values[kept++] = list->values[i];
    }
    work->filter.foreign |= list->count && !kept;
    list->count = kept;
  }
  return true;
}

static bool add_case(expansion *self, const product *work, int64_t number) {
  test_case spec = {.op = work->values.op};
  for (int i = CASE_MAX_AXES - 1; i >= 0; i--) {
    const value_list *list = &work->values.axes[i];
    if (!list->count) continue;
    case_set(&spec, i, list->values[number % list->count]);
    number /= list->count;
  }
  case_fill_defaults(&spec);
  if (!selection_matches(&work->filter, &spec)) return true;
  const bool excluded =
      exclusions_match(self->excluded[op_table_index(self->table, spec.op)], &spec, &self->steps);
  if (!check_steps(self, work)) return false;
  if (excluded) return true;
  if (!case_complete(&spec, self->error)) return failed_in(self, work->from, work->row);
  const double card_gb = self->source->smallest_gpu_gb;
  if (card_gb > 0 && card_gb < work->from->gpu_memory_gb) {
    self->cases->too_large_count++;
    return true;
  }
  return case_list_add(self->cases, &spec, work->from->gpu_only, self->error);
}

static bool expand_product(expansion *self, const sweep *from, const setting_group *row,
                           const op *of) {
  product work = {from, row, {.table = self->table, .op = of}, {.table = self->table, .op = of}};
  self->steps += value_count(&from->settings) + value_count(self->arguments);
  bool ok = check_steps(self, &work) && select_values(self, &work);
  double size = !work.filter.foreign;
  for (int i = 0; i < CASE_MAX_AXES; i++)
    size *= work.values.axes[i].count ? work.values.axes[i].count : 1;
  self->count += size;
  if (ok && self->count > CASE_LIST_LIMIT) {
    diagnostic_set(self->error, EXIT_BAD_INPUT,
                   "the matrix reaches %.0f cases; the limit is a million (%d)", self->count,
                   CASE_LIST_LIMIT);
    ok = failed_in(self, from, row);
  }
  if (ok && self->cases) {
    exclusions **excluded = &self->excluded[op_table_index(self->table, of)];
    if (!*excluded)
      *excluded =
          exclusions_make(self->table, &from->exclude, of, self->source->origin, self->error);
    ok = *excluded != NULL;
    for (int64_t number = 0; ok && number < (int64_t)size; number++)
      ok = add_case(self, &work, number);
  }
  selection_free(&work.values);
  selection_free(&work.filter);
  return ok;
}

static bool expand_sweep(expansion *self, const sweep *from) {
  bool ok = true;
  for (int row = 0; ok && row < row_count(from); row++) {
    op_set ops = 0;
    ok = find_ops(self, from, row_of(from, row), &ops);
    for (int i = 0; ok && self->table->items[i]; i++) {
      if (ops & 1U << i) ok = expand_product(self, from, row_of(from, row), self->table->items[i]);
    }
  }
  for (int i = 0; self->table->items[i]; i++) {
    exclusions_free(self->excluded[i]);
    self->excluded[i] = NULL;
  }
  return ok;
}

static bool expand_sweeps(expansion *self) {
  self->count = 0;
  self->steps = 0;
  for (int index = 0; index < self->source->count; index++) {
    if (!expand_sweep(self, &self->source->sweeps[index])) return false;
  }
  return true;
}

static void note_mentions(expansion *self, const sweep *from, const setting_group *group) {
  for (int i = 0; i < self->arguments->count; i++) {
    const setting *found = group_find(group, self->arguments->items[i].name);
    const bool is_op = strcmp(self->arguments->items[i].name, "op") == 0;
    self->narrows[i] |= found && !found->soft && (is_op || !from->overridable);
  }
}

/* Checks every name against the ops that it could apply to, and adds those ops to `all`. */
static bool survey_sweep(expansion *self, const sweep *from, op_set *all) {
  const char *origin = self->source->origin;
  op_set ops = 0;
  for (int row = 0; row < row_count(from); row++) {
    if (!find_ops(self, from, row_of(from, row), &ops)) return false;
  }
  for (int row = 0; row < from->each.count; row++) {
    if (!selection_check_names(self->table, row_of(from, row), ops, origin, self->error))
      return false;
    note_mentions(self, from, row_of(from, row));
  }
  for (int row = 0; row < from->exclude.count; row++) {
    if (!selection_check_names(self->table, &from->exclude.items[row], ops, origin, self->error))
      return false;
  }
  note_mentions(self, from, &from->settings);
  *all |= ops;
  return selection_check_names(self->table, &from->settings, ops, origin, self->error);
}

bool expand_suite(const op_table *table, const suite *source, const setting_group *arguments,
                  case_list *cases, diagnostic *error) {
  sweep alone = {.settings = *arguments};
  const suite from_arguments = {.count = 1, .sweeps = &alone};
  expansion self = {.table = table,
                    .source = source->count ? source : &from_arguments,
                    .arguments = source->count ? arguments : &no_settings,
                    .error = error};
  op_set ops = 0;
  for (int i = 0; i < self.source->count; i++) {
    if (!survey_sweep(&self, &self.source->sweeps[i], &ops)) return false;
  }
  if (!selection_check_names(table, self.arguments, ops, NULL, error) || !expand_sweeps(&self))
    return false;
  self.cases = cases;
  if (!expand_sweeps(&self)) return false;
  return cases->count > 0 ||
         no_verdict(error, "nothing to run: %s",
                    arguments->count ? "no case of the suite matches the arguments"
                                     : "the suite excludes all its cases");
}
