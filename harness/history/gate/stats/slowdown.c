#include "harness/history/gate/stats/slowdown.h"

#include <math.h>
#include <stdlib.h>

#include "harness/base/stats.h"
#include "harness/history/gate/stats/host.h"
#include "harness/history/gate/stats/noise.h"
#include "harness/history/gate/stats/splits.h"
#include "harness/history/gate/stats/student.h"

static const double FALSE_ALARM_RATE = 0.01; /* for the whole gate */
static const double SUSPECT_ERRORS = 2.5;
/* Shifts that count towards a widespread slowdown: in half of several cases, and otherwise. */
static const double SLIGHT_SHIFT = 0.05;
static const double NOTABLE_SHIFT = 0.1;
/* How many standard errors past its bar a slowdown must be to clear it four times in five. Normal
 * noise alone would need 0.84; the studies measure that this is enough with outliers. */
static const double MARGIN_ERRORS = 1.1;

enum { SEVERAL_CASES = 5, MAX_DEGREES = 2 * STEPS_MAX_RUNS + NOISE_MAX_PRIOR_DEGREES };

/* All but this many of the head's runs must show a change. */
static int dissenters(int head_count) { return (head_count - 1) / 3; }

/* How rare a run has to be before luck cannot explain so many like it in any case's head. */
static double rare_enough(int head_count, int case_count) {
  const int agreeing = head_count - dissenters(head_count);
  const double log_ways =
      lgamma(head_count + 1) - lgamma(agreeing + 1) - lgamma(head_count - agreeing + 1);
  return exp((log(FALSE_ALARM_RATE / case_count) - log_ways) / agreeing);
}

double slowdown_agreed_shift(const timed_case *item, double level, double direction) {
  double shifts[STEPS_MAX_RUNS];
  for (int i = 0; i < item->head_count; i++) {
    shifts[i] = copysign(1, direction) * (item->head[i].log_time - level);
  }
  stats_sort(shifts, item->head_count);
  return shifts[dissenters(item->head_count)];
}

static void judge_steady(timed_case *item, const case_noise *noise, double critical, double reach) {
  const double shift = item->head_level - item->base_level;
  const double error = noise->sigma * sqrt(1.0 / noise->base_kept + 1.0 / noise->head_kept);
  item->changed = fabs(shift) > critical * error &&
                  slowdown_agreed_shift(item, item->base_level, shift) > reach;
  item->suspect = shift > fmin(critical, SUSPECT_ERRORS) * error;
  item->doubt = DOUBT_NONE;
  /* The fastest of a few runs lies about a sigma under their level. The root is the spread of a
   * noncentral t, whose sigma is itself an estimate. */
  const double bar = fmax(critical * error, reach + (item->head_count > 1) * noise->sigma);
  const double spread = error * sqrt(1 + critical * critical / (2 * noise->degrees));
  item->sensitivity = (slowdown_sensitivity){.noise = (float)noise->sigma,
                                             .detectable = (float)(bar + MARGIN_ERRORS * spread),
                                             .margin = (float)(MARGIN_ERRORS * error)};
}

/* Overrules judge_steady, except that a single head run must convince both. */
static void judge_hopping(timed_case *item, const case_noise *noise, double chance) {
  const hop_verdict verdict = hops_judge(item, noise->pattern.width, chance);
  const bool both_agree =
      item->changed && verdict.shift * (item->head_level - item->base_level) > 0;
  const bool single = item->head_count == 1;
  slowdown_sensitivity *sensitivity = &item->sensitivity;
  sensitivity->hops = true;
  sensitivity->detectable = fmaxf((float)verdict.detectable, single ? sensitivity->detectable : 0);
  item->changed = verdict.changed && (both_agree || !single);
  if (!item->changed || both_agree) return;
  item->head_level = steps_median(item->head, item->head_count);
  item->base_level = item->head_level - verdict.shift;
}

static void judge_cases(timed_case *cases, int count, const noise_model *model) {
  double criticals[MAX_DEGREES + 1] = {0};
  double rarities[STEPS_MAX_RUNS + 1] = {0};
  for (int i = 0; i < count; i++) {
    const case_noise *noise = &model->cases[i];
    double *critical = &criticals[noise->degrees];
    double *rarity = &rarities[cases[i].head_count];
    if (*critical == 0) *critical = student_critical(FALSE_ALARM_RATE / count, noise->degrees);
    if (*rarity == 0) *rarity = rare_enough(cases[i].head_count, count);
    judge_steady(&cases[i], noise, *critical, noise_reach(model, noise, *rarity));
    if (noise->hops) judge_hopping(&cases[i], noise, FALSE_ALARM_RATE / count);
  }
}

static bool has_moved(const timed_case *item, double shift) {
  return slowdown_agreed_shift(item, item->base_level, shift) > fabs(shift);
}

static int count_moved(const timed_case *cases, int count, double shift) {
  int moved = 0;
  for (int i = 0; i < count; i++) moved += has_moved(&cases[i], shift);
  return moved;
}

static void doubt_moved(timed_case *cases, int count, double shift) {
  for (int i = 0; i < count; i++) {
    if (!cases[i].changed && has_moved(&cases[i], shift)) cases[i].doubt = DOUBT_WIDESPREAD;
  }
}

/* Slowdowns that are each within the noise can be too many for chance: half of all the cases or,
 * between single runs, where chance favours neither side, far more than got faster. */
static void doubt_widespread_slowdown(timed_case *cases, int count, bool noise_assumed) {
  const double least = count >= SEVERAL_CASES ? SLIGHT_SHIFT : NOTABLE_SHIFT;
  const int moved = count_moved(cases, count, least);
  if (2 * moved >= count && (noise_assumed || moved >= 3)) doubt_moved(cases, count, least);
  const int slower = count_moved(cases, count, NOTABLE_SHIFT);
  const int faster = count_moved(cases, count, -NOTABLE_SHIFT);
  if (noise_assumed && slower - faster >= 3 * sqrt(slower + faster)) {
    doubt_moved(cases, count, NOTABLE_SHIFT);
  }
}

bool slowdown_judge(timed_case *cases, int count, slowdown_summary *summary) {
  *summary = (slowdown_summary){0};
  if (count <= 0) return true;
  band_list bands = {0};
  noise_model model = {0};
  host_trimmed trimmed = {0};
  double *scratch = calloc(count, sizeof *scratch);
  const bool ok = scratch && bands_find(cases, count, &bands) &&
                  host_drop_slow_runs(cases, &bands, &trimmed) && noise_fit(cases, &bands, &model);
  if (ok) {
    judge_cases(cases, count, &model);
    doubt_widespread_slowdown(cases, count, model.assumed);
    host_doubt_slowdowns(cases, &bands, scratch);
    *summary = (slowdown_summary){model.typical, model.assumed};
  }
  host_restore_runs(cases, &trimmed);
  if (ok) splits_doubt_slowdowns(cases, count);
  noise_free(&model);
  bands_free(&bands);
  free(scratch);
  return ok;
}

double slowdown_detectable_percent(const slowdown_sensitivity *sensitivity,
                                   double threshold_percent) {
  const double past_threshold = log1p(threshold_percent / 100) + sensitivity->margin;
  return 100 * expm1(fmax(sensitivity->detectable, past_threshold));
}
