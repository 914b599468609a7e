#include "harness/history/gate/stats/splits.h"

#include <math.h>

/* As ratios. Among few cases, one outlier or hop must not be enough. */
static const double GROSS = 1.2;
static const double GROSS_AMONG_FEW = 1.6;
enum { SEVERAL_CASES = 5 };

typedef struct {
  double base, head;
} levels;

/* Gives another reading of a case, and says whether its runs are split by more than `gap`. */
typedef bool reading(const timed_case *item, double gap, levels *other);

static bool by_newest_head(const timed_case *item, double gap, levels *other) {
  *other = (levels){item->base_level, item->head[item->head_count - 1].log_time};
  for (int i = 0; i < item->head_count - 1; i++) {
    if (other->head - item->head[i].log_time > gap) return true;
  }
  return false;
}

/* A slow newest run is believed once the one before it agrees. */
static bool by_faster_base(const timed_case *item, double gap, levels *other) {
  const int older_count = item->base_count - 1;
  if (!older_count) return false;
  const double newest = item->base[older_count].log_time;
  const double previous = item->base[older_count - 1].log_time;
  const double older = steps_median(item->base, older_count);
  const double usual = newest > older ? fmax(older, previous) : older;
  *other = (levels){fmin(newest, usual), slowdown_agreed_shift(item, 0, 1)};
  return fabs(newest - usual) > gap;
}

static bool is_slower(const timed_case *item, reading *read, double gap, levels *other) {
  return !item->interleaved && read(item, gap, other) && other->head - other->base > gap;
}

static void doubt_split(timed_case *cases, int count, reading *read, slowdown_doubt doubt) {
  const double gap = log(count >= SEVERAL_CASES ? GROSS : GROSS_AMONG_FEW);
  levels other;
  int slower = 0;
  for (int i = 0; i < count; i++) slower += is_slower(&cases[i], read, gap, &other);
  if (2 * slower < count) return;
  for (timed_case *item = cases; item < cases + count; item++) {
    const bool is_reported = item->doubt || (item->changed && item->head_level > item->base_level);
    if (is_reported || !is_slower(item, read, gap, &other)) continue;
    item->base_level = other.base;
    item->head_level = other.head;
    item->changed = false;
    item->doubt = doubt;
  }
}

void splits_doubt_slowdowns(timed_case *cases, int count) {
  doubt_split(cases, count, by_newest_head, DOUBT_SPLIT_HEAD);
  doubt_split(cases, count, by_faster_base, DOUBT_SPLIT_BASE);
}
