#include "harness/history/gate/conditions.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "harness/base/text.h"

/* More than these would fit any few results, and explain none. */
enum { MAX_VALUES = 4, MAX_SINGLES = 3, MAX_MIXED = 2, MAX_TIES = 4, MAX_KERNELS = 64 };

typedef enum { ONE_OF, AT_LEAST, AT_MOST } test_kind;

typedef struct {
  int axis;
  test_kind kind;
  int count; /* of values; a bound has one */
  int values[MAX_VALUES];
  bool in_key;
} condition;

typedef struct {
  int count;
  condition items[3 * AXES_LIMIT];
} condition_list;

static bool is_single(const condition *test) { return test->kind == ONE_OF && test->count == 1; }

static bool is_among(const int *values, int count, int value) {
  for (int i = 0; i < count; i++) {
    if (values[i] == value) return true;
  }
  return false;
}

static bool holds(const axes_table *table, const condition *test, const axes_row *row) {
  const int value = row->values[test->axis];
  if (test->kind == ONE_OF) return is_among(test->values, test->count, value);
  if (!value) return true; /* a default that is not known may be on either side */
  const double bound = axes_value(table, test->values[0])->number;
  const double number = axes_value(table, value)->number;
  return test->kind == AT_LEAST ? !(number < bound) : !(number > bound);
}

/* Moves the rows that meet the condition to the front, and returns those. */
static row_list narrow(const axes_table *table, const condition *test, row_list list) {
  int kept = 0;
  for (int i = 0; i < list.count; i++) {
    const axes_row *row = list.rows[i];
    if (!holds(table, test, row)) continue;
    list.rows[i] = list.rows[kept];
    list.rows[kept++] = row;
  }
  return (row_list){kept, list.rows};
}

static row_list of_same_kernels(row_list affected, row_list others) {
  int kernels[MAX_KERNELS];
  int count = 0;
  for (int i = 0; i < affected.count; i++) {
    const int kernel = affected.rows[i]->values[AXES_KERNEL];
    if (is_among(kernels, count, kernel)) continue;
    if (count == MAX_KERNELS) return others;
    kernels[count++] = kernel;
  }
  int kept = 0;
  for (int i = 0; i < others.count; i++) {
    const axes_row *row = others.rows[i];
    if (!is_among(kernels, count, row->values[AXES_KERNEL])) continue;
    others.rows[i] = others.rows[kept];
    others.rows[kept++] = row;
  }
  return (row_list){kept, others.rows};
}

static int by_value(const void *a, const void *b, void *table) {
  return strverscmp(axes_value(table, *(const int *)a)->text,
                    axes_value(table, *(const int *)b)->text);
}

/* Adds what all the rows have in common on one axis. Of equals, the earlier is preferred. */
static void add_candidates(const axes_table *table, row_list affected, int axis,
                           condition_list *list) {
  condition set = {.axis = axis, .in_key = true};
  condition bounds[] = {{axis, AT_LEAST, 1, {0}, false}, {axis, AT_MOST, 1, {0}, false}};
  bool is_numeric = true;
  bool too_many = false;
  for (int i = 0; i < affected.count; i++) {
    const int value = affected.rows[i]->values[axis];
    if (!value) return;
    is_numeric &= !isnan(axes_value(table, value)->number);
    set.in_key &= affected.rows[i]->in_key >> axis & 1;
    for (int j = 0; j < COUNT_OF(bounds); j++) {
      if (!i || !holds(table, &bounds[j], affected.rows[i])) bounds[j].values[0] = value;
    }
    if (is_among(set.values, set.count, value)) continue;
    too_many |= set.count == MAX_VALUES;
    if (!too_many) set.values[set.count++] = value;
  }
  qsort_r(set.values, set.count, sizeof *set.values, by_value, (void *)table);
  too_many |= set.count > 1 && set.count == affected.count; /* it would only list the rows */
  if (set.count <= 2 && !too_many) list->items[list->count++] = set;
  for (int j = 0; is_numeric && set.count > 1 && j < COUNT_OF(bounds); j++) {
    bounds[j].in_key = set.in_key;
    list->items[list->count++] = bounds[j];
  }
  if (set.count > 2 && !too_many) list->items[list->count++] = set;
}

static void append(const axes_table *table, const condition *test, conditions *out) {
  static const char *const signs[] = {"=", ">=", "<="};
  TEXT_APPEND(out->text, "%s%s%s", *out->text ? " and " : "", table->names[test->axis],
              signs[test->kind]);
  for (int i = 0; i < test->count; i++) {
    TEXT_APPEND(out->text, "%s%s", i ? "," : "", axes_value(table, test->values[i])->text);
  }
}

/* The candidate that leaves the fewest others. An axis that follows another, as kv_len follows
 * q_len, is not in the key, and so loses a tie. */
static const condition *best_of(const axes_table *table, const condition_list *candidates,
                                bool only_singles, row_list others) {
  const condition *best = NULL;
  int fewest = others.count;
  for (const condition *test = candidates->items; test < candidates->items + candidates->count;
       test++) {
    if (only_singles && !is_single(test)) continue;
    const int left = narrow(table, test, others).count;
    if (left < fewest || (best && left == fewest && test->in_key && !best->in_key)) {
      best = test;
      fewest = left;
    }
  }
  return best;
}

/* Where several axes each tell the results apart, the suite cannot say which matters. */
static void append_ties(const axes_table *table, const condition_list *candidates,
                        const condition *chosen, row_list others, conditions *out) {
  int count = 1;
  for (const condition *test = candidates->items;
       count < MAX_TIES && test < candidates->items + candidates->count; test++) {
    if (test == chosen || !is_single(test) || !test->in_key) continue;
    if (narrow(table, test, others).count) continue;
    append(table, test, out);
    count++;
  }
}

/* Takes the best condition, and then the best for the others that are left. */
static conditions combine(const axes_table *table, const condition_list *candidates,
                          bool only_singles, bool only_telling, row_list others) {
  conditions out = {.others = others.count};
  for (int i = 0; i < (only_singles ? MAX_SINGLES : MAX_MIXED) && others.count; i++) {
    const condition *best = best_of(table, candidates, only_singles, others);
    if (!best) break;
    const row_list left = narrow(table, best, others);
    if (only_telling && 2 * left.count > others.count) break;
    append(table, best, &out);
    if (i == 0 && !left.count && only_singles) append_ties(table, candidates, best, others, &out);
    others = left;
    out.others = left.count;
  }
  return out;
}

conditions conditions_find(const axes_table *table, row_list affected, row_list others) {
  condition_list candidates = {0};
  others = of_same_kernels(affected, others);
  for (int axis = AXES_DEVICE; axis < table->axis_count; axis++) {
    add_candidates(table, affected, axis, &candidates);
  }
  conditions found = combine(table, &candidates, true, false, others);
  if (found.others) found = combine(table, &candidates, false, false, others);
  return found.others ? combine(table, &candidates, true, true, others) : found;
}
