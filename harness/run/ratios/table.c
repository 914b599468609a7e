#include "harness/run/ratios/table.h"

#include <math.h>
#include <stdlib.h>
#include <strings.h>

#include "harness/base/array.h"
#include "harness/base/text.h"
#include "harness/cases/suite/expand.h"
#include "harness/run/ratios/preferred.h"

/* So that a ratio which equals its target meets it, however the logarithms round. */
static const double ROUNDING = 1e-12;

/* The results of one case on one card, oldest first. */
typedef struct {
  const measurement *first, *end;
  const char *preferred; /* may be NULL */
  const measurement_set *all;
} case_results;

static bool is_incorrect(result_status status) {
  return status == STATUS_WRONG || status == STATUS_FAULT;
}

/* A kernel's latest time in one mode. A wrong answer or a fault voids all its times, the later ones
 * too, until its code changes. Returns NULL with the cause in the shape. */
static const measurement *find_time(const case_results *results, const char *kernel,
                                    const char *mode, ratio_shape *shape) {
  const measurement *latest = NULL;
  const measurement *timed = NULL;
  const measurement *incorrect = NULL;
  const char *code = "";
  for (const measurement *item = results->first; item < results->end; item++) {
    if (strcasecmp(item->kernel, kernel) != 0) continue;
    if (*code && *item->kernel_hash && strcmp(code, item->kernel_hash) != 0)
      timed = incorrect = NULL;
    if (*item->kernel_hash) code = item->kernel_hash;
    if (is_incorrect(item->status)) incorrect = item;
    if (item->time_us > 0 && strcmp(item->mode, mode) == 0) timed = item;
    latest = item;
  }
  if (timed && !incorrect) return timed;
  const measurement *cause = incorrect ? incorrect : latest;
  if (!cause) {
    TEXT_SET(shape->left_out, "%s has no result", kernel);
  } else if (cause->status != STATUS_PASS) {
    TEXT_SET(shape->left_out, "%s did not pass (%s)", kernel, result_status_names[cause->status]);
  } else {
    TEXT_SET(shape->left_out, "%s has no %s%stime", kernel, mode, *mode ? " " : "");
  }
  return NULL;
}

static const char *resolve(const case_results *results, const char *name) {
  return strcasecmp(name, TARGET_PREFERRED) == 0 ? results->preferred : name;
}

static bool parse_key(const char *key, test_case *spec) {
  setting_group words = {0};
  case_list cases = {0};
  diagnostic not_a_case;
  const bool ok = target_add_words(&words, key, &not_a_case) && group_find(&words, "op") &&
                  expand_suite(&builtin_ops, &(suite){0}, &words, &cases, &not_a_case) &&
                  cases.count == 1;
  if (ok) *spec = cases.items[0].spec;
  case_list_free(&cases);
  group_free(&words);
  return ok;
}

static bool agree_on_shared_axes(const test_case *a, const test_case *b) {
  for (int i = 0; a->op->axes[i]; i++) {
    const int other = op_find_axis(b->op, a->op->axes[i]->name);
    if (other >= 0 && a->values[i] != b->values[other]) return false;
  }
  return true;
}

/* The time of the preferred kernel on the case of `twin_op` that is like `spec`, on the same card.
 */
static const measurement *find_twin_time(const case_results *own, const test_case *spec,
                                         const op *twin_op, const char *mode, ratio_shape *shape) {
  const measurement_set *all = own->all;
  const measurement *end = all->items + all->count;
  for (case_results twin = {.end = all->items}; twin.end < end;) {
    twin.first = twin.end;
    while (twin.end < end && twin.end->card == twin.first->card &&
           strcmp(twin.end->key, twin.first->key) == 0) {
      twin.end++;
    }
    test_case like;
    if (twin.first->card != own->first->card || !parse_key(twin.first->key, &like) ||
        like.op != twin_op || !agree_on_shared_axes(spec, &like)) {
      continue;
    }
    const char *kernel = preferred_kernel(&like, all->cards[twin.first->card].cc);
    if (kernel) return find_time(&twin, kernel, mode, shape);
  }
  TEXT_SET(shape->left_out, "%s has no result for a case like it", twin_op->name);
  return NULL;
}

static void measure_shape(const case_results *results, const test_case *spec,
                          const speed_target *target, const char *mode, ratio_shape *shape) {
  const char *kernel = resolve(results, target->kernel);
  const char *against = resolve(results, target->against);
  shape->of_case = results->first;
  if (!kernel || !against) {
    TEXT_SET(shape->left_out, "no kernel is known to support it on this card");
    return;
  }
  TEXT_SET(shape->kernel, "%s", kernel);
  const measurement *ours = find_time(results, kernel, mode, shape);
  if (!ours) return;
  const bool copy = strcasecmp(against, TARGET_COPY) == 0;
  if (copy || strcasecmp(against, TARGET_GEMM) == 0) {
    shape->ratio = copy ? ours->copy_share : ours->gemm_share;
    if (!shape->ratio) TEXT_SET(shape->left_out, "the %s ceiling was not measured", against);
    return;
  }
  const op *twin = NULL;
  target_twin_op(target, &twin, &(diagnostic){0}); /* checked as the targets were read */
  const measurement *theirs = twin ? find_twin_time(results, spec, twin, mode, shape)
                                   : find_time(results, against, mode, shape);
  if (theirs) shape->ratio = theirs->time_us / ours->time_us;
}

static bool add_case(const case_results *results, const test_case *spec, ratio_table *table,
                     diagnostic *error) {
  for (ratio_line *line = table->lines; line < table->lines + table->line_count; line++) {
    if (!target_covers(line->target, spec)) continue;
    ratio_shape *shape = ARRAY_APPEND(line->shapes, line->shape_count, error);
    if (!shape) return false;
    measure_shape(results, spec, line->target, table->mode, shape);
  }
  return true;
}

static bool add_to_tables(case_results *results, const target_list *targets, ratio_report *report,
                          diagnostic *error) {
  const result_device *card = &report->results->cards[results->first->card];
  test_case spec;
  if (!parse_key(results->first->key, &spec)) {
    report->unknown_cases++;
    return true;
  }
  if (!targets_count_case(targets, &spec)) {
    report->other_cases++;
    return true;
  }
  results->preferred = preferred_kernel(&spec, card->cc);
  for (int i = 0; i < report->table_count; i++) {
    if (report->tables[i].card == card && !add_case(results, &spec, &report->tables[i], error))
      return false;
  }
  return true;
}

static bool add_cases(const target_list *targets, ratio_report *report, diagnostic *error) {
  const measurement_set *all = report->results;
  for (int i = 0; i < all->count;) {
    const measurement *first = &all->items[i];
    bool ours = false;
    while (i < all->count && all->items[i].card == first->card &&
           strcmp(all->items[i].key, first->key) == 0) {
      ours |= all->items[i++].ours;
    }
    case_results results = {.first = first, .end = all->items + i, .all = all};
    if (ours && !add_to_tables(&results, targets, report, error)) return false;
  }
  return true;
}

/* Does nothing if the card has a table of that mode already, or has any and `mode` is empty. */
static bool add_table(ratio_report *report, const result_device *card, const char *mode,
                      const target_list *targets, diagnostic *error) {
  for (int i = 0; i < report->table_count; i++) {
    ratio_table *table = &report->tables[i];
    if (table->card != card) continue;
    if (!*table->mode) table->mode = mode;
    if (!*mode || strcmp(table->mode, mode) == 0) return true;
  }
  ratio_table *table = ARRAY_APPEND(report->tables, report->table_count, error);
  if (!table) return false;
  *table = (ratio_table){.card = card, .mode = mode};
  for (int i = 0; i < targets->count; i++) {
    ratio_line *line = ARRAY_APPEND(table->lines, table->line_count, error);
    if (!line) return false;
    line->target = &targets->items[i];
  }
  return true;
}

static void summarize(ratio_line *line) {
  double logarithms = 0;
  line->lowest = INFINITY;
  for (int i = 0; i < line->shape_count; i++) {
    const double ratio = line->shapes[i].ratio;
    if (!ratio) continue;
    line->measured++;
    logarithms += log(ratio);
    line->lowest = fmin(line->lowest, ratio);
  }
  if (!line->measured) return;
  const double needed = line->target->ratio * (1 - ROUNDING);
  line->mean = exp(logarithms / line->measured);
  line->met = line->mean >= needed && line->lowest >= RATIO_SHAPE_SHARE * needed;
}

bool ratios_compute(const measurement_set *results, const target_list *targets,
                    ratio_report *report, diagnostic *error) {
  report->results = results;
  for (int i = 0; i < results->count; i++) {
    const measurement *item = &results->items[i];
    if (item->ours && !add_table(report, &results->cards[item->card], item->mode, targets, error))
      return false;
  }
  if (!report->table_count) return add_table(report, NULL, "", targets, error);
  if (!add_cases(targets, report, error)) return false;
  for (ratio_table *table = report->tables; table < report->tables + report->table_count; table++) {
    for (int i = 0; i < table->line_count; i++) {
      summarize(&table->lines[i]);
      report->measured += table->lines[i].measured;
    }
  }
  return true;
}

void ratios_free(ratio_report *report) {
  for (int i = 0; i < report->table_count; i++) {
    for (int j = 0; j < report->tables[i].line_count; j++) free(report->tables[i].lines[j].shapes);
    free(report->tables[i].lines);
  }
  free(report->tables);
  *report = (ratio_report){0};
}
