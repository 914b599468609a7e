#include "harness/history/gate/stats/host.h"

#include <math.h>
#include <stdlib.h>

#include "harness/base/array.h"
#include "harness/base/stats.h"

/* A run is slow if its band lags by this much, and by this many times the band's noise. */
static const double LEAST_LAG = 0.03;
static const double LAG_SIGMAS = 4;

/* The head looks like a slower host if a band of short cases is slower by LEAST_HOST_SHIFT at the
 * median, and the longest band by less than LONG_SHARE of that. */
static const double LONGEST_SHORT_US = 500;
static const double LEAST_HOST_SHIFT = 0.05;
static const double LONG_SHARE = 1.0 / 3;
/* A host delays some cases much more than others of their length. It is taken to explain up to
 * REACH times this quantile of a band's shifts. */
static const double REACH_QUANTILE = 0.85;
static const double REACH = 2;

enum { ENOUGH_CASES = 5, MAX_SAMPLED_CASES = 200 };

struct trimmed_case {
  int index;
  timed_case before;
  run_time *kept;
};

/* One band in one run. */
typedef struct {
  int count;    /* of the cases that were timed in it */
  double shift; /* their median distance from their usual times */
  bool in_head;
} band_run;

typedef struct {
  timed_case *cases;
  const int *members;
  int size;
  int run_count;
  band_run *runs;
  double lag;                             /* that makes a run slow */
  double (*distances)[MAX_SAMPLED_CASES]; /* by run */
} band_survey;

static void add_distances(band_survey *band, const run_time *times, int count, double usual,
                          bool in_head) {
  for (int i = 0; i < count; i++) {
    band_run *run = &band->runs[times[i].run];
    run->in_head = in_head;
    if (run->count == MAX_SAMPLED_CASES) continue;
    band->distances[times[i].run][run->count++] = times[i].log_time - usual;
  }
}

static void measure_runs(band_survey *band) {
  for (int run = 0; run < band->run_count; run++) band->runs[run] = (band_run){0};
  for (int i = 0; i < band->size; i += band->size / (MAX_SAMPLED_CASES + 1) + 1) {
    const timed_case *item = &band->cases[band->members[i]];
    const double usual = steps_median(item->base, item->base_count);
    add_distances(band, item->base, item->base_count, usual, false);
    add_distances(band, item->head, item->head_count, usual, true);
  }
  for (int i = 0; i < band->run_count; i++) {
    band_run *run = &band->runs[i];
    if (run->count >= ENOUGH_CASES) run->shift = stats_median(band->distances[i], run->count);
  }
}

/* Returns whether any run may be slow. */
static bool find_lag(band_survey *band) {
  run_time base[STEPS_MAX_PAIRED_RUNS];
  int base_count = 0;
  double slowest = 0;
  for (int i = band->run_count - 1; i >= 0; i--) {
    const band_run *run = &band->runs[i];
    slowest = fmax(slowest, run->shift);
    if (run->count < ENOUGH_CASES || run->in_head || base_count == STEPS_MAX_PAIRED_RUNS) continue;
    base[base_count++] = (run_time){run->shift, i};
  }
  band->lag = fmax(LEAST_LAG, LAG_SIGMAS * steps_level_noise(base, base_count));
  return slowest > band->lag;
}

/* The shift past which a run is slow. What all of a case's head runs share may be a real change. */
static double slow_limit(const band_survey *band, const timed_case *item) {
  double fastest = INFINITY;
  for (int i = 0; i < item->head_count; i++) {
    const band_run *run = &band->runs[item->head[i].run];
    if (run->count >= ENOUGH_CASES) fastest = fmin(fastest, run->shift);
  }
  return fmax(fastest, 0) + band->lag;
}

/* Slow runs at the start of the base are an earlier level, which still shows the case's noise. */
static int leading_step(const band_survey *band, const timed_case *item, double limit) {
  int count = 0;
  while (count < item->base_count && band->runs[item->base[count].run].shift > limit) count++;
  return count >= 2 || count == item->base_count ? count : 0;
}

/* Copies the first `spared` times, and those of the others that are not slow. */
static int copy_kept(const band_survey *band, const run_time *times, int count, int spared,
                     double limit, run_time *out) {
  int kept = 0;
  for (int i = 0; i < count; i++) {
    if (i < spared || band->runs[times[i].run].shift <= limit) out[kept++] = times[i];
  }
  return kept;
}

static bool drop_from_case(const band_survey *band, int index, host_trimmed *trimmed) {
  timed_case *item = &band->cases[index];
  const double limit = slow_limit(band, item);
  run_time *kept = calloc(item->base_count + item->head_count, sizeof *kept);
  trimmed_case *before = kept ? ARRAY_PUSH(trimmed->cases, trimmed->count) : NULL;
  if (!before) {
    free(kept);
    return false;
  }
  *before = (trimmed_case){index, *item, kept};
  const int newest_run = item->base[item->base_count - 1].run;
  item->base_count =
      copy_kept(band, item->base, item->base_count, leading_step(band, item, limit), limit, kept);
  item->base = kept;
  if (kept[item->base_count - 1].run != newest_run) item->newest_count = 0;
  item->head_count =
      copy_kept(band, item->head, item->head_count, 0, limit, kept + item->base_count);
  item->head = kept + item->base_count;
  return true;
}

bool host_drop_slow_runs(timed_case *cases, const band_list *bands, host_trimmed *trimmed) {
  band_survey band = {.cases = cases, .run_count = 1};
  for (const timed_case *item = cases; item < cases + bands->starts[bands->count]; item++) {
    const int last_run = item->head[item->head_count - 1].run;
    if (last_run >= band.run_count) band.run_count = last_run + 1;
  }
  band.runs = calloc(band.run_count, sizeof *band.runs);
  band.distances = calloc(band.run_count, sizeof *band.distances);
  bool ok = band.runs && band.distances;
  for (int i = 0; ok && i < bands->count; i++) {
    band.members = bands->members + bands->starts[i];
    band.size = bands_size(bands, i);
    measure_runs(&band);
    if (!find_lag(&band)) continue;
    for (int j = 0; ok && j < band.size; j++) ok = drop_from_case(&band, band.members[j], trimmed);
  }
  free(band.runs);
  free(band.distances);
  return ok;
}

void host_restore_runs(timed_case *cases, host_trimmed *trimmed) {
  for (int i = 0; i < trimmed->count; i++) {
    const timed_case *before = &trimmed->cases[i].before;
    timed_case *item = &cases[trimmed->cases[i].index];
    item->base = before->base;
    item->head = before->head;
    item->base_count = before->base_count;
    item->head_count = before->head_count;
    item->newest_count = before->newest_count;
    free(trimmed->cases[i].kept);
  }
  free(trimmed->cases);
}

static double shift_quantile(const timed_case *cases, const band_list *bands, int band,
                             double share, double *scratch) {
  for (int i = 0; i < bands_size(bands, band); i++) {
    const timed_case *item = &cases[bands->members[bands->starts[band] + i]];
    scratch[i] = item->head_level - item->base_level;
  }
  return stats_quantile(scratch, bands_size(bands, band), share);
}

void host_doubt_slowdowns(timed_case *cases, const band_list *bands, double *scratch) {
  const int longest = bands->count - 1;
  double short_shift = 0;
  for (int band = 0; band < longest && bands->log_us[band] < log(LONGEST_SHORT_US); band++) {
    short_shift = fmax(short_shift, shift_quantile(cases, bands, band, 0.5, scratch));
  }
  if (short_shift < LEAST_HOST_SHIFT ||
      shift_quantile(cases, bands, longest, 0.5, scratch) > LONG_SHARE * short_shift) {
    return;
  }
  for (int band = 0; band <= longest; band++) {
    const double reach = REACH * shift_quantile(cases, bands, band, REACH_QUANTILE, scratch);
    for (int i = bands->starts[band]; i < bands->starts[band + 1]; i++) {
      timed_case *item = &cases[bands->members[i]];
      if (item->interleaved) continue;
      const double shift = item->head_level - item->base_level;
      slowdown_sensitivity *sensitivity = &item->sensitivity;
      sensitivity->detectable = fmaxf(sensitivity->detectable, (float)reach + sensitivity->margin);
      if (!(item->changed || item->doubt) || shift <= 0 || shift > reach) continue;
      item->changed = false;
      item->doubt = DOUBT_HOST;
    }
  }
}
