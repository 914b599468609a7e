#include "harness/history/gate/stats/noise.h"

#include <math.h>
#include <stdlib.h>

#include "harness/base/array.h"
#include "harness/base/stats.h"
#include "harness/history/gate/stats/student.h"

static const double OUTLIER_SIGMAS = 4.5;
/* Hopping is common in a band if this share of its cases clearly hop. */
static const double COMMON_HOPS = 0.05;
static const double LEAST_SIGMA = 0.0005;
/* With nothing repeated. The most still lets a doubled time stand out. */
static const double ASSUMED_SIGMA = 0.04;
static const double MOST_ASSUMED_SIGMA = 0.08;

enum {
  ENOUGH_CASES = 5,   /* to learn anything across cases */
  ENOUGH_DEGREES = 3, /* for a case to stand alone */
  MAX_FITTED_DEGREES = 12,
  MAX_SAMPLED_CASES = 2000,
  ENOUGH_IN_BAND = 5, /* runs of a given rarity, for a band's residuals to show how far they lie */
  ENOUGH_IN_POOL = 2, /* the same, for those of all steady cases */
};

typedef struct {
  timed_case *cases;
  int count;
  const band_list *bands;
  noise_model *model;
  double *scratch; /* room for a value from each case */
  residual *residuals;
  int residual_count;
  bool out_of_memory;
} fit;

static double rough_noise(const timed_case *item, int *gap_count) {
  const bool use_base = item->base_count >= item->head_count;
  *gap_count = (use_base ? item->base_count : item->head_count) - 1;
  return steps_rough_noise(use_base ? item->base : item->head, *gap_count + 1);
}

static case_noise *member(const fit *state, int place) {
  return &state->model->cases[state->bands->members[place]];
}

static void estimate_roughly(fit *state, int band) {
  const int start = state->bands->starts[band];
  const int end = state->bands->starts[band + 1];
  int known = 0;
  for (int i = start; i < end; i++) {
    case_noise *noise = member(state, i);
    noise->band = band;
    noise->rough = rough_noise(&state->cases[state->bands->members[i]], &noise->own_degrees);
    if (noise->own_degrees) state->scratch[known++] = noise->rough;
  }
  const double typical = known ? stats_median(state->scratch, known) : ASSUMED_SIGMA;
  for (int i = start; i < end; i++) {
    case_noise *noise = member(state, i);
    noise->rough = steps_blend_noise(noise->rough, noise->own_degrees, typical);
    noise->own_degrees = 0;
  }
}

static void find_hops(fit *state, int band) {
  const int start = state->bands->starts[band];
  const int size = bands_size(state->bands, band);
  int hopping = 0;
  for (int i = start; i < start + size; i++) {
    case_noise *noise = member(state, i);
    noise->pattern = hops_describe(&state->cases[state->bands->members[i]], state->model->typical);
    hopping += hops_are_likely(&noise->pattern, false);
  }
  const bool is_common = hopping >= COMMON_HOPS * size;
  for (int i = start; i < start + size; i++) {
    member(state, i)->hops = hops_are_likely(&member(state, i)->pattern, is_common);
  }
}

static void keep_residual(fit *state, residual item) {
  if (item.case_index % (state->count / MAX_SAMPLED_CASES + 1)) return;
  residual *added = ARRAY_PUSH(state->residuals, state->residual_count);
  if (added) *added = item;
  state->out_of_memory |= !added;
}

/* Adds a stretch's spread to its case's, and returns its level. */
static double measure_stretch(fit *state, int index, const run_time *times, int count, bool is_past,
                              int *kept) {
  case_noise *noise = &state->model->cases[index];
  const double median = steps_median(times, count);
  const bool in_head = times == state->cases[index].head;
  double values[STEPS_MAX_RUNS];
  *kept = 0;
  for (int i = 0; i < count; i++) {
    const double distance = times[i].log_time - median;
    if (fabs(distance) <= OUTLIER_SIGMAS * noise->rough) values[(*kept)++] = times[i].log_time;
    if (count < 3) continue;
    keep_residual(state, (residual){distance, 0, times[i].run, index, noise->band, in_head});
  }
  if (*kept < 2 || 2 * *kept <= count) { /* with no majority, none is an outlier */
    if (is_past) return median;          /* a burst of outliers, and no level at all */
    for (*kept = 0; *kept < count; ++*kept) values[*kept] = times[*kept].log_time;
  }
  noise->squares += stats_variance(values, *kept) * (*kept - 1);
  noise->own_degrees += *kept - 1;
  return stats_mean(values, *kept);
}

static void measure_case(fit *state, int index) {
  timed_case *item = &state->cases[index];
  case_noise *noise = &state->model->cases[index];
  int starts[STEPS_MAX_RUNS + 1];
  const int stretches = steps_find(item->base, item->base_count, noise->rough, starts);
  for (int i = 0; i < stretches; i++) {
    item->base_level =
        measure_stretch(state, index, item->base + starts[i], starts[i + 1] - starts[i],
                        i + 1 < stretches, &noise->base_kept);
  }
  item->head_level =
      measure_stretch(state, index, item->head, item->head_count, false, &noise->head_kept);
  /* One slow run of the last base commit may be a step that began there, and not the head's. */
  const double newest = item->base[item->base_count - 1].log_time;
  if (item->newest_count == 1 && newest - item->base_level > OUTLIER_SIGMAS * noise->rough &&
      item->head_level > item->base_level) {
    item->base_level = fmin(newest, item->head_level);
    noise->base_kept = 1;
  }
}

typedef struct {
  double variance;
  int degrees;
} prior;

/* Fits a scaled inverse chi-squared law to the cases' variances, by the moments of their logs.
 * Each band has its own scale, drawn towards the others' as far as chance could have parted them.
 */
static bool fit_priors(const fit *state, prior *found) {
  const band_list *bands = state->bands;
  double means[BANDS_MAX] = {0};
  int counts[BANDS_MAX] = {0};
  int known = 0;
  int known_bands = 0;
  double sampling = 0;
  double squares = 0;
  for (int band = 0; band < bands->count; band++) {
    double *logs = state->scratch + known;
    for (int i = bands->starts[band]; i < bands->starts[band + 1]; i++) {
      const case_noise *noise = member(state, i);
      if (!noise->own_degrees) continue;
      const double half = noise->own_degrees / 2.0;
      const double variance = fmax(noise->squares / noise->own_degrees, LEAST_SIGMA * LEAST_SIGMA);
      logs[counts[band]++] = log(variance) - digamma(half) + log(half);
      sampling += trigamma(half);
    }
    if (!counts[band]) continue;
    known += counts[band];
    known_bands++;
    means[band] = stats_mean(logs, counts[band]);
    squares += stats_variance(logs, counts[band]) * (counts[band] - 1);
  }
  if (known - known_bands < ENOUGH_CASES - 1) return false;
  const double within = squares / (known - known_bands);
  const double between = fmax(stats_variance(state->scratch, known) - within, 0);
  int degrees = known < MAX_FITTED_DEGREES ? known : MAX_FITTED_DEGREES;
  while (degrees > 1 && trigamma(degrees / 2.0) < within - sampling / known) degrees--;
  const double half = degrees / 2.0;
  const double overall = stats_mean(state->scratch, known);
  for (int band = 0; band < bands->count; band++) {
    const double weight = counts[band] * between;
    const double trust = weight > 0 ? weight / (weight + within) : 0;
    const double mean = overall + trust * (means[band] - overall);
    found[band] = (prior){exp(mean + digamma(half) - log(half)), degrees};
  }
  return true;
}

/* With nothing repeated, the cases' shifts are the only sign of noise. The lower quartile of the
 * gaps between them ignores a shift that many cases share. */
static double assume_sigma(const fit *state) {
  static const double QUARTILE_GAP = 0.6373; /* of a difference of four standard normal values */
  if (state->count < ENOUGH_CASES) return ASSUMED_SIGMA;
  for (int i = 0; i < state->count; i++) {
    const timed_case *a = &state->cases[i];
    const timed_case *b = &state->cases[(i + 2) % state->count];
    state->scratch[i] = fabs(a->head_level - a->base_level - (b->head_level - b->base_level));
  }
  return fmax(ASSUMED_SIGMA, stats_quantile(state->scratch, state->count, 0.25) / QUARTILE_GAP);
}

static void shrink_variances(fit *state) {
  prior shared[BANDS_MAX] = {0};
  const bool fitted = fit_priors(state, shared);
  const double assumed = fitted ? 0 : assume_sigma(state);
  for (int i = 0; i < state->count; i++) {
    case_noise *noise = &state->model->cases[i];
    prior used = shared[noise->band];
    if (noise->own_degrees + used.degrees < ENOUGH_DEGREES) {
      const double least = fmax(fitted ? ASSUMED_SIGMA : assumed, state->cases[i].sample_noise);
      used = (prior){pow(fmin(least, MOST_ASSUMED_SIGMA), 2), NOISE_MAX_PRIOR_DEGREES};
      state->model->assumed |= !fitted;
    }
    noise->degrees = noise->own_degrees + used.degrees;
    noise->sigma = sqrt((noise->squares + used.variance * used.degrees) / noise->degrees);
    state->scratch[i] = noise->sigma = fmax(noise->sigma, LEAST_SIGMA);
  }
  state->model->typical = stats_median(state->scratch, state->count);
}

static int by_band(const void *a, const void *b) {
  return ((const residual *)a)->band - ((const residual *)b)->band;
}

static double residual_unit(const noise_model *model, const case_noise *noise) {
  return fmax(noise->sigma, model->typical);
}

static bool pool_residuals(fit *state) {
  noise_model *model = state->model;
  residual *items = state->residuals;
  if (!items) return true;
  for (int i = 0; i < state->residual_count; i++) {
    items[i].unit = residual_unit(model, &model->cases[items[i].case_index]);
  }
  if (!residuals_collect(items, state->residual_count, &model->all_pool)) return false;
  int count = 0;
  for (int i = 0; i < state->residual_count; i++) {
    if (!model->cases[items[i].case_index].hops) items[count++] = items[i];
  }
  /* A pool that would equal the next wider one is left empty. */
  if (count < state->residual_count && !residuals_collect(items, count, &model->steady_pool)) {
    return false;
  }
  if (state->bands->count == 1) return true;
  qsort(items, count, sizeof *items, by_band);
  for (int start = 0, end = 0; start < count; start = end) {
    const int band = items[start].band;
    while (end < count && items[end].band == band) end++;
    if (!residuals_collect(items + start, end - start, &model->band_pools[band])) return false;
  }
  return true;
}

/* Hops would hide slowdowns in the steady cases, so they count only where nothing else can show
 * runs as rare as these. */
double noise_reach(const noise_model *model, const case_noise *noise, double rarity) {
  const residual_pool *pool = &model->band_pools[noise->band];
  if (rarity * pool->all.count < ENOUGH_IN_BAND) pool = &model->steady_pool;
  if (rarity * pool->all.count < ENOUGH_IN_POOL) pool = &model->all_pool;
  return residuals_reach(pool, residual_unit(model, noise), rarity);
}

bool noise_fit(timed_case *cases, const band_list *bands, noise_model *model) {
  const int count = bands->starts[bands->count];
  *model = (noise_model){.cases = calloc(count, sizeof *model->cases)};
  fit state = {.cases = cases, .count = count, .bands = bands, .model = model};
  state.scratch = calloc(count, sizeof(double));
  bool ok = model->cases && state.scratch;
  if (ok) {
    for (int band = 0; band < bands->count; band++) estimate_roughly(&state, band);
    for (int i = 0; i < count; i++) measure_case(&state, i);
    shrink_variances(&state);
    for (int band = 0; band < bands->count; band++) find_hops(&state, band);
    ok = !state.out_of_memory && pool_residuals(&state);
  }
  free(state.scratch);
  free(state.residuals);
  return ok;
}

void noise_free(noise_model *model) {
  free(model->cases);
  residuals_free(&model->all_pool);
  residuals_free(&model->steady_pool);
  for (int band = 0; band < BANDS_MAX; band++) residuals_free(&model->band_pools[band]);
}
