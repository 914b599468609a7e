#include "harness/run/recording.h"

#include <stdlib.h>

#include "harness/base/checkout.h"
#include "harness/base/text.h"
#include "harness/devices/backends/gpu.h"
#include "harness/history/store/lines.h"
#include "harness/result/output/progress.h"
#include "harness/run/build_hash.h"

static uint64_t hash_text(uint64_t hash, const char *text) {
  return text_hash(hash, text, strlen(text) + 1);
}

void recording_hash_cases(const pool *work, char *text, size_t size) {
  const run_options *options = work->options;
  uint64_t hash = hash_text(TEXT_HASH_START, options->kernels);
  hash = text_hash(hash, &options->timing.mode, sizeof options->timing.mode);
  for (int i = 0; i < options->plugin_count; i++) hash = hash_text(hash, options->plugins[i]);
  for (int i = 0; i < work->devices->count; i++)
    hash = hash_text(hash, work->devices->items[i].identity.id);
  for (int i = 0; i < work->cases->count; i++) {
    char key[sizeof((result *)0)->key];
    case_key(&work->cases->items[i].spec, key, sizeof key);
    hash = hash_text(hash, key);
  }
  snprintf(text, size, "%016lx", hash);
}

typedef struct {
  store *db;
  int64_t run_id;
  int64_t pair_count;
  int64_t done_count;
  bool *done;
  progress bar;
} recorder;

static void mark_done(const result *row, void *data) {
  recorder *self = data;
  if (row->position < 0 || row->position >= self->pair_count || self->done[row->position]) return;
  self->done[row->position] = true;
  self->done_count++;
}

static bool record(const result *rows, int count, void *data, diagnostic *error) {
  recorder *self = data;
  int failed = 0;
  for (int i = 0; i < count; i++) failed += result_is_finding(rows[i].outcome.status);
  if (!store_add_results(self->db, self->run_id, rows, count, error)) return false;
  progress_step(&self->bar, failed, rows->name);
  return true;
}

static bool explain_new_run(store *db, store_run about, diagnostic *error) {
  int64_t other = 0;
  about.build_hash = NULL;
  if (!store_find_run(db, &about, &other, error)) return false;
  if (other) {
    fprintf(stderr,
            "Starting anew: run %ld has these cases, but another commit, binary, plugin, card or "
            "tolerance, or other sampling times or checks\n",
            other);
  } else {
    fputs("Starting anew: there is no run of these cases to resume\n", stderr);
  }
  return true;
}

/* The caller frees the state's edits. */
static void describe_checkout(checkout *state, store_run *about) {
  about->commit = checkout_read(state) ? state->commit.text : NULL;
  about->dirty = state->dirty;
  about->edits = state->edits;
}

static bool find_or_begin(recorder *self, const pool *work, store_run about, bool resume,
                          diagnostic *error) {
  uint64_t hash = 0;
  char build_hash[32];
  about.toolkit = gpu_toolkit_version();
  about.pair_count = self->pair_count;
  if (!build_hash_of(work, &about, &hash, error)) return false;
  TEXT_SET(build_hash, "%016lx", hash);
  about.build_hash = build_hash;
  if (resume && !store_find_run(self->db, &about, &self->run_id, error)) return false;
  if (resume && !self->run_id && !explain_new_run(self->db, about, error)) return false;
  if (!self->run_id) return store_begin_run(self->db, &about, &self->run_id, error);
  if (!store_each_result(self->db, self->run_id, mark_done, self, error)) return false;
  fprintf(stderr, "Resuming run %ld: %ld of %ld done\n", self->run_id, self->done_count,
          self->pair_count);
  return true;
}

bool recording_run(const pool *work, store *db, store_run about, bool resume,
                   bool from_command_line, int64_t *run_id, diagnostic *error) {
  recorder self = {.db = db, .pair_count = (int64_t)work->cases->count * work->devices->count};
  self.done = calloc(self.pair_count + 1, sizeof(bool));
  checkout state;
  describe_checkout(&state, &about);
  bool ok = self.done ? find_or_begin(&self, work, about, resume, error) : out_of_memory(error);
  free(state.edits);
  *run_id = self.run_id;
  if (ok) {
    pool recorded = *work;
    recorded.skip = self.done;
    recorded.deliver = record;
    recorded.data = &self;
    if (from_command_line) self.bar = progress_begin(self.pair_count - self.done_count);
    ok = pool_run(&recorded, error) &&
         store_add_spooled_lines(db, self.run_id, work->options->simulation.lines_path, error) &&
         store_finish_run(db, self.run_id, error);
    progress_end(&self.bar);
    if (!ok && from_command_line)
      TEXT_APPEND(error->text, "; finished results are kept, and --resume continues the run");
  }
  free(self.done);
  return ok;
}

static bool continues_pair(const result *before, const result *row) {
  return strcmp(before->key, row->key) == 0 && strcmp(before->device.id, row->device.id) == 0;
}

bool recording_store(store *db, store_run about, result *rows, int count, int64_t *run_id,
                     diagnostic *error) {
  uint64_t hash = TEXT_HASH_START;
  for (int i = 0; i < count; i++) {
    if (i == 0 || !continues_pair(&rows[i - 1], &rows[i])) {
      hash = hash_text(hash_text(hash, rows[i].key), rows[i].device.id);
      about.pair_count++;
    }
    rows[i].position = about.pair_count - 1;
  }
  char cases_hash[32];
  checkout state;
  TEXT_SET(cases_hash, "%016lx", hash);
  about.cases_hash = cases_hash;
  describe_checkout(&state, &about);
  about.toolkit = gpu_toolkit_version();
  const bool ok = store_begin_batch(db, error) && store_begin_run(db, &about, run_id, error) &&
                  store_add_results(db, *run_id, rows, count, error) &&
                  store_finish_run(db, *run_id, error);
  free(state.edits);
  return store_end_batch(db, ok, error);
}
