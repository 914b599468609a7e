#include "harness/history/gate/stats/hops.h"

#include <math.h>

#include "harness/base/stats.h"

/* Two runs that are this many widths apart are on different levels. */
static const double LEVEL_WIDTHS = 5;
/* Past this many times the typical noise, a case's scatter is levels, and not their width. */
static const double WIDEST_LEVEL = 1.5;
/* The share of runs that land on a level which the base never showed. */
static const double UNSEEN_SHARE = 0.15;
/* Such levels grow e times rarer with each step of this share of the base's range beyond it. */
static const double TAIL_SHARE = 0.25;
/* The agreeing head runs must each show this share of the shift. */
static const double AGREED_SHARE = 0.7;

enum {
  MAX_RUNS = STEPS_MAX_PAIRED_RUNS, /* of each side, the newest */
  SETTLED_RUNS = 4                  /* after a single move, to call it a step */
};

static const run_time *newest_runs(const run_time *times, int *count) {
  const int surplus = *count > MAX_RUNS ? *count - MAX_RUNS : 0;
  *count -= surplus;
  return times + surplus;
}

static bool is_near(const run_time *time, double level, double distance) {
  return fabs(time->log_time - level) <= distance;
}

/* The time of the run that has the most others near it; of several, the newest. */
static double commonest_level(const run_time *times, int count, double distance) {
  double level = 0;
  int most = 0;
  for (int i = 0; i < count; i++) {
    int neighbours = 0;
    for (int j = 0; j < count; j++) neighbours += is_near(&times[j], times[i].log_time, distance);
    if (neighbours < most) continue;
    most = neighbours;
    level = times[i].log_time;
  }
  return level;
}

hop_pattern hops_describe(const timed_case *item, double typical) {
  int count = item->base_count;
  const run_time *times = newest_runs(item->base, &count);
  const double own = fmin(steps_level_noise(times, count), WIDEST_LEVEL * typical);
  hop_pattern pattern = {.width = steps_blend_noise(own, count - 1, typical)};
  const double apart = LEVEL_WIDTHS * pattern.width;
  const double usual = commonest_level(times, count, apart / 2);
  int last_usual = 0;
  for (int i = 0; i < count; i++) {
    const bool moved = i && !is_near(&times[i - 1], times[i].log_time, apart);
    const bool away = !is_near(&times[i], usual, apart);
    pattern.moves += moved;
    pattern.away += away;
    pattern.settled = moved ? 1 : pattern.settled + 1;
    if (!away) last_usual = i;
    for (int j = 0; moved && away && j < last_usual; j++) {
      pattern.returns |=
          is_near(&times[j], times[i].log_time, apart / 2) && !is_near(&times[j], usual, apart);
    }
  }
  return pattern;
}

bool hops_are_likely(const hop_pattern *pattern, bool is_common) {
  if (pattern->returns || (pattern->away >= 3 && pattern->moves >= 4)) return true;
  const bool one_step =
      pattern->moves == 1 && pattern->settled >= SETTLED_RUNS && pattern->away > 1;
  return is_common && pattern->moves && !one_step;
}

/* Where a run lands: near one of the base's runs or, less often, anywhere in or near their range.
 */
typedef struct {
  int count;
  double times[MAX_RUNS]; /* sorted */
  double fastest;
  double slowest;
  double width;
} level_law;

static level_law fit_law(const timed_case *item, double width) {
  level_law law = {.count = item->base_count, .width = width};
  const run_time *times = newest_runs(item->base, &law.count);
  for (int i = 0; i < law.count; i++) law.times[i] = times[i].log_time;
  law.fastest = stats_quantile(law.times, law.count, 0);
  law.slowest = stats_quantile(law.times, law.count, 1);
  return law;
}

static double log_density(const level_law *law, double time) {
  double seen = 0;
  for (int i = 0; i < law->count; i++) {
    const double distance = (time - law->times[i]) / law->width;
    seen += exp(-distance * distance / 2) / (sqrt(2 * M_PI) * law->width * law->count);
  }
  const double range = law->slowest - law->fastest;
  const double tail = fmax(TAIL_SHARE * range, law->width);
  const double outside = fmax(0, fmax(time - law->slowest, law->fastest - time)) / tail;
  const double unseen = exp(-fmin(outside, 100)) / (range + 2 * tail); /* 100 keeps it above 0 */
  return log((1 - UNSEEN_SHARE) * seen + UNSEEN_SHARE * unseen);
}

/* Tries the head's median on each base run. Returns the logarithm of how much likelier a head run
 * is, on average, with the best shift than with none. */
static double best_shift(const level_law *law, const timed_case *item, double *shift) {
  int count = item->head_count;
  const run_time *head = newest_runs(item->head, &count);
  const double middle = steps_median(item->head, item->head_count);
  double unshifted = 0;
  for (int j = 0; j < count; j++) unshifted += log_density(law, head[j].log_time);
  double best = 0;
  for (int i = 0; i < law->count; i++) {
    const double tried = middle - law->times[i];
    double gain = -unshifted;
    for (int j = 0; j < count; j++) gain += log_density(law, head[j].log_time - tried);
    if (gain <= best) continue;
    best = gain;
    *shift = tried;
  }
  return best / count;
}

/* Outliers in some of the head's runs are no shift. Each agreeing run must have moved from at least
 * one of the levels, or lie beyond them all. */
static bool runs_agree(const level_law *law, const timed_case *item, double shift) {
  const double moved = slowdown_agreed_shift(item, shift > 0 ? law->fastest : law->slowest, shift);
  const double beyond_all = law->slowest - law->fastest + LEVEL_WIDTHS * law->width;
  return moved > fmin(AGREED_SHARE * fabs(shift), beyond_all);
}

/* The shift that takes four runs in five to where runs are rarer than usual by `gain`. */
static double detectable_shift(level_law *law, double gain) {
  double usual = 0;
  for (int i = 0; i < law->count; i++) usual += log_density(law, law->times[i]) / law->count;
  double low = 0;
  double high = 100 * fmax(law->slowest - law->fastest, law->width);
  for (int i = 0; i < 16; i++) {
    const double middle = (low + high) / 2;
    *(log_density(law, law->slowest + middle) > usual - gain ? &low : &high) = middle;
  }
  return law->slowest + high + law->width - stats_quantile(law->times, law->count, 0.2);
}

hop_verdict hops_judge(const timed_case *item, double width, double chance) {
  level_law law = fit_law(item, width);
  /* The levels are known only from a few runs, so many head runs count for less than their number.
   */
  const double weight = fmin(item->head_count, sqrt(3 * fmin(item->head_count, MAX_RUNS)));
  const double needed = -log(chance) / weight;
  hop_verdict verdict = {.detectable = detectable_shift(&law, needed)};
  const double gain = best_shift(&law, item, &verdict.shift);
  verdict.changed = gain > needed && runs_agree(&law, item, verdict.shift);
  return verdict;
}
