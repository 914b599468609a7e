#include "harness/history/gate/interleave.h"

#include <errno.h>
#include <ftw.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "harness/base/program.h"
#include "harness/base/text.h"
#include "harness/history/exchange/merge.h"

enum { MAX_SUSPECTS = 20, MAX_KEY_WORDS = 40 };

static const char *const labels[] = {"compare-base", "compare-head"};

typedef struct {
  const interleave_request *request;
  char folder[PATH_MAX];
  char combined[PATH_MAX];
  int run_count;
} session;

/* The checkout that we happen to be in says nothing of what either binary was built from. */
static bool adopt_run(const session *self, const char *path, diagnostic *error) {
  store *from = store_open(path, STORE_READ, error);
  store *into = from ? store_open(self->combined, STORE_WRITE, error) : NULL;
  store_catalog catalog = {0};
  bool ok = into && store_read_catalog(from, &catalog, error) && store_begin_batch(into, error);
  if (ok) {
    store_run run = catalog.runs[0].about;
    int64_t copy_id = 0;
    run.commit = NULL;
    run.dirty = false;
    ok = store_end_batch(into, merge_run(into, from, &run, &copy_id, error), error);
  }
  store_free_catalog(&catalog);
  store_close(into);
  store_close(from);
  return ok;
}

static int add_words(const char **argv, int count, const char *const *words) {
  while (*words) argv[count++] = *words++;
  return count;
}

/* Each run has a database of its own, since the two builds' schemas may differ. */
static bool run_once(session *self, int side, const char *const *cases, const char *device,
                     diagnostic *error) {
  const char *binary = self->request->binaries[side];
  char path[PATH_MAX];
  TEXT_SET(path, "%s/%d.db", self->folder, self->run_count++);
  const char *argv[2 * INTERLEAVE_MAX_WORDS + MAX_KEY_WORDS] = {0};
  int count = add_words(argv, 0, (const char *[]){binary, "run", NULL});
  count = add_words(argv, add_words(argv, count, cases), self->request->options);
  count = add_words(argv, count, (const char *[]){"--db", path, "--label", labels[side], NULL});
  if (device) add_words(argv, count, (const char *[]){"--device", device, NULL});

  const int code = program_run(argv, NULL);
  if (code < 0) return bad_input(error, "cannot run %s: %s", binary, strerror(-code));
  if (code == EXIT_BAD_INPUT) return bad_input(error, "%s refused its arguments", binary);
  if (code > EXIT_NO_VERDICT) return no_verdict(error, "%s stopped with status %d", binary, code);
  return adopt_run(self, path, error) || failed_at(error, "no results from %s", binary);
}

/* Base, head, head, base, ...: a steady drift then cancels. */
static bool run_rounds(session *self, int first, int end, const char *const *cases,
                       const char *device, diagnostic *error) {
  for (int round = first; round < end; round++) {
    if (!run_once(self, round % 2, cases, device, error) ||
        !run_once(self, 1 - round % 2, cases, device, error)) {
      return false;
    }
  }
  return true;
}

static bool judge(const session *self, gate_outcome *outcome, diagnostic *error) {
  const gate_request request = {.db_path = self->combined,
                                .base = labels[0],
                                .head = labels[1],
                                .policy_path = self->request->policy_path,
                                .interleaved = true};
  gate_free(outcome);
  return gate_run(&request, outcome, error);
}

static bool rerun_case(session *self, const result *row, diagnostic *error) {
  char key[sizeof row->key];
  const char *words[MAX_KEY_WORDS + 1] = {0};
  TEXT_SET(key, "%s", row->key);
  char *rest = key;
  for (int i = 0; rest && i < MAX_KEY_WORDS; i++) words[i] = strsep(&rest, " ");
  fprintf(self->request->progress, "Running a suspect again: %s\n", row->name);
  return run_rounds(self, 0, self->request->rounds, words, row->device.id, error);
}

static bool rerun_suspects(session *self, const gate_outcome *outcome, diagnostic *error) {
  uint64_t done[MAX_SUSPECTS];
  int done_count = 0;
  for (int i = 0; i < outcome->change_count && done_count < MAX_SUSPECTS; i++) {
    const gate_change *change = &outcome->changes[i];
    if (!change->timed || change->role == ROLE_ACCEPTED || change->role == ROLE_IMPROVEMENT)
      continue;
    result row;
    if (!store_read_result(outcome->sides.db, change->address, &row, error)) return false;
    /* One run covers all of a case's kernels. */
    done[done_count] = text_hash(text_hash(TEXT_HASH_START, row.key, sizeof row.key), row.device.id,
                                 sizeof row.device.id);
    int same = 0;
    while (done[same] != done[done_count]) same++;
    if (same < done_count) continue;
    done_count++;
    if (!rerun_case(self, &row, error)) return false;
  }
  return true;
}

static bool run_and_judge(session *self, gate_outcome *outcome, diagnostic *error) {
  const interleave_request *request = self->request;
  for (int round = 0; round < request->rounds; round++) {
    fprintf(request->progress, "Round %d\n", round + 1);
    fflush(request->progress);
    if (!run_rounds(self, round, round + 1, request->cases, request->device, error) ||
        !judge(self, outcome, error)) {
      return false;
    }
    if (!outcome->timed_count) return true; /* only times differ from run to run */
  }
  return rerun_suspects(self, outcome, error) && judge(self, outcome, error);
}

static bool keep_runs(const session *self, diagnostic *error) {
  if (!self->request->keep_path) return true;
  merged_runs runs = {0};
  store *db = store_open(self->request->keep_path, STORE_WRITE, error);
  const bool ok = db && store_begin_batch(db, error) &&
                  store_end_batch(db, merge_file(db, self->combined, &runs, error), error);
  store_close(db);
  free(runs.ids);
  return ok;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place) {
  (void)status, (void)kind, (void)place;
  return remove(path);
}

bool interleave_run(const interleave_request *request, gate_outcome *outcome, diagnostic *error) {
  *outcome = (gate_outcome){0};
  /* A bad policy, or one that a run would write over, is found before any work. */
  gate_policy policy;
  const bool readable = policy_read(request->policy_path, &policy, error);
  policy_free(&policy);
  if (!readable) return false;

  session self = {.request = request};
  const char *temporary = getenv("TMPDIR");
  TEXT_SET(self.folder, "%s/headroom-XXXXXX", temporary && *temporary ? temporary : P_tmpdir);
  if (!mkdtemp(self.folder)) {
    return no_verdict(error, "cannot make %s: %s", self.folder, strerror(errno));
  }
  TEXT_SET(self.combined, "%s/combined.db", self.folder);
  const bool ok = run_and_judge(&self, outcome, error) && keep_runs(&self, error);
  /* The outcome holds its database open, and goes on reading it once it is unlinked. */
  nftw(self.folder, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
  TEXT_SET(outcome->sides.base.text, "%s", request->binaries[0]);
  TEXT_SET(outcome->sides.head.text, "%s", request->binaries[1]);
  return ok;
}
