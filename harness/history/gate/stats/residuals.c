#include "harness/history/gate/stats/residuals.h"

#include <math.h>
#include <stdlib.h>

#include "harness/base/stats.h"

enum { ENOUGH_CASES = 5, ENOUGH_HEAD_TIMES = 30 };

/* Beyond the worst run seen so far, for a rarity that too few runs cannot show. */
static const double UNSEEN_MARGIN = 1.25;
/* Ordinary noise alone puts the fastest of a few runs about this far under their level. */
static const double FASTEST_LEAD = 0.5;

static int by_run(const void *a, const void *b) {
  return ((const residual *)a)->run - ((const residual *)b)->run;
}

static int by_case_fastest_first(const void *a, const void *b) {
  const residual *left = a;
  const residual *right = b;
  if (left->case_index != right->case_index) return left->case_index - right->case_index;
  return (left->distance > right->distance) - (left->distance < right->distance);
}

/* A run that was slow throughout is one event, not one for each case. */
static void remove_common_shifts(residual *items, int count, double *scratch) {
  qsort(items, count, sizeof *items, by_run);
  for (int start = 0, end = 0; start < count; start = end) {
    for (; end < count && items[end].run == items[start].run; end++) {
      scratch[end - start] = items[end].distance;
    }
    const double common = end - start >= ENOUGH_CASES ? stats_median(scratch, end - start) : 0;
    for (int i = start; i < end; i++) items[i].distance -= common;
  }
}

static bool list_open(residual_list *list, int capacity) {
  *list = (residual_list){0, calloc(capacity, sizeof(double)), calloc(capacity, sizeof(double))};
  return list->distances && list->in_units;
}

static void list_add(residual_list *list, double distance, double unit) {
  list->distances[list->count] = distance;
  list->in_units[list->count++] = distance / unit;
}

static void list_sort(residual_list *list) {
  stats_sort(list->distances, list->count);
  stats_sort(list->in_units, list->count);
}

bool residuals_collect(residual *items, int count, residual_pool *found) {
  *found = (residual_pool){0};
  if (count <= 0) return true;
  if (!list_open(&found->all, count) || !list_open(&found->head, count)) return false;
  remove_common_shifts(items, count, found->all.distances);
  qsort(items, count, sizeof *items, by_case_fastest_first);
  const residual *fastest = NULL;
  for (const residual *item = items; item < items + count; item++) {
    list_add(&found->all, item->distance, item->unit);
    if (!item->in_head) continue;
    if (!fastest || fastest->case_index != item->case_index) fastest = item;
    list_add(&found->head, item->distance - fastest->distance, item->unit);
  }
  list_sort(&found->all);
  list_sort(&found->head);
  return true;
}

/* Outliers may be of one size in all cases, or grow with each case's noise. */
static double list_reach(const residual_list *list, double unit, double rarity) {
  if (!list->count) return 0;
  const int beyond = (int)(rarity * list->count);
  const int place = list->count - 1 - beyond;
  const double reach = fmin(list->distances[place], list->in_units[place] * unit);
  return fmax(reach, 0) * (beyond ? 1 : UNSEEN_MARGIN);
}

double residuals_reach(const residual_pool *found, double unit, double rarity) {
  const double from_fastest =
      found->head.count < ENOUGH_HEAD_TIMES ? 0 : list_reach(&found->head, unit, rarity);
  return fmax(list_reach(&found->all, unit, rarity), from_fastest - FASTEST_LEAD * unit);
}

void residuals_free(residual_pool *found) {
  free(found->all.distances);
  free(found->all.in_units);
  free(found->head.distances);
  free(found->head.in_units);
}
