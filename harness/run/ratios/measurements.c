#include "harness/run/ratios/measurements.h"

#include <stdlib.h>
#include <string.h>

#include "harness/base/array.h"
#include "harness/base/text.h"
#include "harness/history/store/history.h"

typedef struct {
  char text[sizeof((measurement_set *)0)->commit];
} commit_name;

static bool has_label(const store_run *run, const char *label) {
  const size_t length = strlen(label);
  return run->label && strncmp(run->label, label, length) == 0 &&
         (run->label[length] == '\0' || run->label[length] == '@');
}

/* The label comes first: a bundle runs outside the checkout that it was made from. */
static commit_name commit_of(const store_run *run) {
  commit_name name;
  const char *in_label = strchr(run->label, '@');
  if (in_label) {
    TEXT_SET(name.text, "%s", in_label + 1);
  } else {
    TEXT_SET(name.text, "%s%s", run->commit ? run->commit : "", run->dirty ? "-dirty" : "");
  }
  return name;
}

/* Takes the commit of the latest run with this label, among those that `start` allows. */
static bool find_commit(const store_catalog *catalog, const char *label, const char *start,
                        measurement_set *set) {
  for (int i = catalog->run_count - 1; i >= 0; i--) {
    const store_run *run = &catalog->runs[i].about;
    if (!has_label(run, label)) continue;
    const commit_name name = commit_of(run);
    if (start && strncmp(name.text, start, strlen(start)) != 0) continue;
    TEXT_SET(set->commit, "%s", name.text);
    return true;
  }
  return false;
}

/* One card can have another gpu:N in another process, so its UUID decides where it has one. */
static bool same_card(const result_device *a, const result_device *b) {
  return strcmp(a->uuid, b->uuid) == 0 && (*a->uuid || strcmp(a->id, b->id) == 0) &&
         strcmp(a->name, b->name) == 0 && strcmp(a->driver, b->driver) == 0 && a->cc == b->cc;
}

static int card_index(measurement_set *set, const result_device *card) {
  for (int i = 0; i < set->card_count; i++) {
    if (same_card(&set->cards[i], card)) return i;
  }
  result_device *added = ARRAY_PUSH(set->cards, set->card_count);
  if (added) *added = *card;
  return added ? set->card_count - 1 : -1;
}

static double share(double rate, double ceiling) { return ceiling > 0 ? rate / ceiling : 0; }

typedef struct {
  measurement_set *set;
  bool ours;
  bool out_of_memory;
} reader;

static void add_result(const result *row, void *data) {
  reader *self = data;
  measurement_set *set = self->set;
  if (row->device.simulated) {
    set->simulated_results++;
    return;
  }
  const int card = card_index(set, &row->device);
  measurement *added = card >= 0 ? ARRAY_PUSH(set->items, set->count) : NULL;
  if (!added) {
    self->out_of_memory = true;
    return;
  }
  *added = (measurement){
      .card = card, .order = set->count, .ours = self->ours, .status = row->outcome.status};
  TEXT_SET(added->key, "%s", row->key);
  TEXT_SET(added->name, "%s", row->name);
  TEXT_SET(added->kernel, "%s", row->kernel);
  TEXT_SET(added->kernel_hash, "%s", row->kernel_hash);
  const result_timing *timing = &row->timing;
  if (row->outcome.status != STATUS_PASS || !(timing->median_us > 0)) return;
  TEXT_SET(added->mode, "%s", timing->mode);
  added->time_us = timing->median_us;
  added->copy_share = share(row->bytes / timing->median_us / 1e3, timing->peak_gbps);
  added->gemm_share = share(row->flops / timing->median_us / 1e6, timing->peak_tflops);
}

static int compare_measurements(const void *left, const void *right) {
  const measurement *a = left;
  const measurement *b = right;
  if (a->card != b->card) return a->card - b->card;
  const int keys = strcmp(a->key, b->key);
  return keys ? keys : a->order - b->order;
}

static bool read_runs(store *db, const store_catalog *catalog, const measurement_choice *choice,
                      measurement_set *set, diagnostic *error) {
  for (int i = 0; i < catalog->run_count; i++) {
    const store_run *run = &catalog->runs[i].about;
    reader state = {.set = set, .ours = has_label(run, choice->ours)};
    if (!state.ours && !has_label(run, choice->peers)) continue;
    const commit_name name = commit_of(run);
    if (strcmp(name.text, set->commit) != 0) {
      set->other_commits_runs++;
      continue;
    }
    if (!store_each_result(db, run->id, add_result, &state, error)) return false;
    if (state.out_of_memory) return out_of_memory(error);
  }
  if (set->count) qsort(set->items, set->count, sizeof *set->items, compare_measurements);
  return true;
}

bool measurements_read(store *db, const measurement_choice *choice, measurement_set *set,
                       diagnostic *error) {
  store_catalog catalog;
  bool ok = store_read_catalog(db, &catalog, error);
  if (ok && !find_commit(&catalog, choice->ours, choice->commit, set)) {
    ok = no_verdict(error, "no run%s%s is labelled %s; `headroom runs` lists the labels",
                    choice->commit ? " of commit " : "", choice->commit ? choice->commit : "",
                    choice->ours);
  }
  ok = ok && read_runs(db, &catalog, choice, set, error);
  store_free_catalog(&catalog);
  return ok;
}

void measurements_free(measurement_set *set) {
  free(set->cards);
  free(set->items);
  *set = (measurement_set){0};
}
