/* Prints the table of rates on GPU timings in docs/slowdowns.md, for files that `import` reads. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "harness/base/text.h"
#include "harness/history/exchange/import.h"
#include "harness/history/gate/stats/study/recorded.h"
#include "harness/history/store/history.h"

enum { PLANTINGS = 2000 };

static const struct { int base, head; } window_runs[] = {{10, 3}, {3, 3}, {10, 1}, {1, 1}};

typedef struct {
  recorded_history *history; /* with a row for every series id */
  int *run_counts;           /* by series id */
  int run;
} reader;

static void read_time(const store_figures *figures, void *data) {
  reader *from = data;
  const int64_t series = figures->address.series_id;
  if (figures->time_us <= 0 || from->run_counts[series] != from->run) return;
  from->run_counts[series]++;
  from->history->log_times[series * from->history->run_count + from->run] = log(figures->time_us);
}

/* Keeps the series that are timed in every run. */
static bool read_runs(store *db, const store_catalog *catalog, recorded_history *history,
                      diagnostic *error) {
  const size_t series_count = catalog->last_series_id + 1;
  const size_t runs = history->run_count = catalog->run_count;
  history->log_times = calloc(series_count * runs, sizeof(double));
  reader from = {.history = history, .run_counts = calloc(series_count, sizeof(int))};
  bool ok = (history->log_times && from.run_counts) || out_of_memory(error);
  for (; ok && from.run < catalog->run_count; from.run++) {
    ok = store_each_figures(db, catalog->runs[from.run].about.id, false, read_time, &from, error);
  }
  for (size_t series = 0; ok && series < series_count; series++) {
    if (from.run_counts[series] < catalog->run_count) continue;
    memmove(history->log_times + history->case_count++ * runs, history->log_times + series * runs,
            runs * sizeof(double));
  }
  free(from.run_counts);
  return ok && (history->case_count || bad_input(error, "no case is timed in every run"));
}

static bool read_history(const char *path, recorded_history *history, diagnostic *error) {
  store *db = store_open_scratch(error);
  importer into = {.db = db};
  store_catalog catalog = {0};
  const bool ok = db && import_finish(&into, import_file(&into, path, error), error) &&
                  store_read_catalog(db, &catalog, error) &&
                  read_runs(db, &catalog, history, error);
  store_free_catalog(&catalog);
  store_close(db);
  return ok;
}

static void print_rates(const recorded_rates *rates) {
  printf(" %d | %d | %d (%.1f%%) | %d (%d) |", rates->windows, rates->alarms,
         rates->transient_alarms, 100.0 * rates->transient_alarms / rates->windows, rates->doubts,
         rates->transient_doubts);
  for (int i = 0; i < RECORDED_SIZES; i++) printf("%s %.0f%%", i ? "," : "", 100 * rates->found[i]);
  printf(" | %.1f%% | %.0f%%", rates->detectable_percent, 100 * rates->found_detectable);
  if (!isnan(rates->found_if_hopping)) printf(" (%.0f%%)", 100 * rates->found_if_hopping);
  printf(" | %d |\n", rates->passes_all_slower);
}

static bool study_file(const char *path, diagnostic *error) {
  recorded_history history = {0};
  bool ok = read_history(path, &history, error);
  for (int i = 0; ok && i < COUNT_OF(window_runs); i++) {
    const int base = window_runs[i].base;
    const int head = window_runs[i].head;
    if (history.run_count < base + head) continue;
    recorded_rates rates;
    ok = recorded_measure(&history, base, head, PLANTINGS, &rates) || out_of_memory(error);
    if (!ok) break;
    printf("| %s | %d + %d |", basename(path), base, head);
    print_rates(&rates);
  }
  free(history.log_times);
  return ok;
}

int main(int argc, char **argv) {
  if (argc < 2) {
    fputs("usage: recorded FILE...\nEach file holds many runs of the same cases.\n", stderr);
    return EXIT_BAD_INPUT;
  }
  puts(
      "| History | Runs | Gates | Alarms | Transient only | No verdict (transient) |"
      " 5%, 10%, 25% found | Detectable | Detectable found (hopping) | All 20% slower passes |\n"
      "| --- | --- | --- | --- | --- | --- | --- | --- | --- | --- |");
  for (int i = 1; i < argc; i++) {
    diagnostic error = {0};
    if (study_file(argv[i], &error)) continue;
    fprintf(stderr, "recorded: %s\n", error.text);
    return error.code;
  }
  return EXIT_PASS;
}
