/* History by commit, for the series that moved most. */
#include <stdlib.h>

#include "harness/base/stats.h"
#include "harness/history/gate/select/baseline.h"
#include "harness/history/report/trend.h"

enum { MAX_TRENDS = 8, LEAST_TRENDS = 2, NOISE_SAMPLE = 2000 };

static int by_depth(const void *a, const void *b, void *depths) {
  const int left = *(const int *)a;
  const int right = *(const int *)b;
  const int order = ((const int *)depths)[right] - ((const int *)depths)[left];
  return order ? order : left - right;
}

/* Runs go by time, except that the checkout's own history keeps git's order: an old commit may
 * have been run late, in a bisection. */
static int *rank_runs(const store_catalog *catalog) {
  const int count = catalog->run_count;
  int *ranks = calloc(count, sizeof *ranks);
  int *depths = calloc(count, sizeof *depths);
  int *ancestors = calloc(count, sizeof *ancestors);
  if (ranks && depths && ancestors && baseline_depths(catalog, "HEAD", depths) >= 0) {
    int known = 0;
    for (int i = 0; i < count; i++) {
      if (depths[i] >= 0) ancestors[known++] = i;
    }
    qsort_r(ancestors, known, sizeof *ancestors, by_depth, depths);
    for (int i = 0, next = 0; i < count; i++) ranks[depths[i] < 0 ? i : ancestors[next++]] = i;
  } else {
    free(ranks);
    ranks = NULL;
  }
  free(depths);
  free(ancestors);
  return ranks;
}

static void gather(const survey *data, const int *ranks, int64_t series_id, trend *out) {
  out->series_id = series_id;
  out->count = 0;
  for (int at = data->series[series_id].oldest; at; at = data->past[at - 1].next) {
    const past_result *item = &data->past[at - 1];
    int place = out->count++;
    for (; place > 0 && ranks[out->times[place - 1].run] > ranks[item->run]; place--) {
      out->times[place] = out->times[place - 1];
      out->positions[place] = out->positions[place - 1];
    }
    out->times[place] = (run_time){item->value, item->run};
    out->positions[place] = item->position;
  }
}

static bool has_history(const series_past *series, bool timed) {
  return series->count >= 2 && series->timed == timed;
}

static double typical_noise(const survey *data, const int *ranks) {
  double noises[NOISE_SAMPLE];
  int count = 0;
  trend item;
  for (int64_t id = 0; id <= data->catalog.last_series_id && count < NOISE_SAMPLE; id++) {
    if (!has_history(&data->series[id], true)) continue;
    gather(data, ranks, id, &item);
    noises[count++] = steps_rough_noise(item.times, item.count);
  }
  return count ? stats_median(noises, count) : 0;
}

typedef struct {
  int64_t series_id;
  double movement;
} candidate;

/* Keeps the MAX_TRENDS that moved most, in order. */
static void offer(candidate *best, int *count, candidate item) {
  for (int i = 0; i < *count; i++) {
    if (item.movement > 0 && best[i].movement == item.movement) return; /* the same plot again */
  }
  int place = *count < MAX_TRENDS ? (*count)++ : MAX_TRENDS;
  for (; place > 0 && best[place - 1].movement < item.movement; place--) {
    best[place] = best[place - 1];
  }
  best[place] = item;
}

static void write_kind(page *self, const int *ranks, bool timed) {
  const survey *data = self->data;
  const double noise = timed ? typical_noise(data, ranks) : 0;
  candidate best[MAX_TRENDS + 1];
  int count = 0;
  long total = 0;
  long moved = 0;
  trend item;
  for (int64_t id = 0; id <= data->catalog.last_series_id; id++) {
    if (!has_history(&data->series[id], timed)) continue;
    gather(data, ranks, id, &item);
    const double movement = timed ? trend_analyse_times(&item, noise) : trend_range(&item);
    offer(best, &count, (candidate){id, movement});
    total++;
    moved += movement > 0;
  }
  if (!count) return;
  page_printf(self, "<h3>%s</h3><p>%ld of %ld results with a history have moved.%s</p>",
              timed ? "Time" : "Counters and resources", moved, total,
              moved > 1 ? " These moved most." : "");
  page_printf(self, "<div class=figures>");
  for (int i = 0; i < count && (i < LEAST_TRENDS || best[i].movement > 0); i++) {
    gather(data, ranks, best[i].series_id, &item);
    if (timed) trend_analyse_times(&item, noise);
    (timed ? trend_plot_times : trend_plot_figures)(self, &item);
  }
  page_printf(self, "</div>");
}

void trends_write(page *self) {
  int *ranks = rank_runs(&self->data->catalog);
  if (!ranks) {
    diagnostic_set(&self->error, EXIT_NO_VERDICT, "out of memory");
    return;
  }
  const int before = self->figure_count;
  page_printf(self, "<section id=history><h2>How has it changed?</h2>");
  write_kind(self, ranks, true);
  write_kind(self, ranks, false);
  if (self->figure_count == before) page_printf(self, "<p>No case has passed in two runs yet.</p>");
  page_printf(self, "</section>\n");
  free(ranks);
}
