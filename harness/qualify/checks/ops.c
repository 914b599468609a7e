#include "harness/qualify/checks/ops.h"

#include <math.h>
#include <stdlib.h>

#include "harness/base/clock.h"
#include "harness/base/text.h"
#include "harness/cases/ops/op_table.h"

typedef struct {
  int pairs, passed, failed, refused;
  uint32_t ops_passed; /* a bit for each op */
  char first_failure[640];
  char first_gap[512]; /* a result with no answer, or else a refusal of an op that has no pass */
  bool unchecked;
} tally;

typedef struct {
  const pool *work;
  store *db;
  int64_t run_id;
  bool store_failed;
  tally tallies[CATALOG_MAX_DEVICES];
} counter;

static uint32_t op_bit(const pool *work, int64_t index) {
  return 1U << op_table_index(&builtin_ops, work->cases->items[index].spec.op);
}

/* Whether no kernel could do the case on this model. A case that had a plan and then no memory, or
 * whose kernel the build left out, is a gap in the test. */
static bool is_beyond_the_card(const result *row) {
  return row->outcome.status == STATUS_UNSUPPORTED && !row->resources.known;
}

static void count_row(tally *sum, const result *row, uint32_t op) {
  const result_status status = row->outcome.status;
  if (status == STATUS_PASS) {
    sum->passed++;
    sum->ops_passed |= op;
  } else if (result_is_finding(status)) {
    if (sum->failed++) return;
    TEXT_SET(sum->first_failure, "; %s, by %s: %s: %s", row->name, row->kernel,
             result_status_names[status], row->outcome.reason);
  } else {
    const bool refused = is_beyond_the_card(row);
    sum->refused += refused;
    if (sum->unchecked || (refused && (sum->ops_passed & op))) return;
    sum->unchecked = !refused;
    TEXT_SET(sum->first_gap, "%s: %s", row->name, row->outcome.reason);
  }
}

static bool deliver(const result *rows, int count, void *data, diagnostic *error) {
  counter *self = data;
  const int devices = self->work->devices->count;
  tally *sum = &self->tallies[rows->position % devices];
  sum->pairs++;
  for (int i = 0; i < count; i++) {
    count_row(sum, &rows[i], op_bit(self->work, rows->position / devices));
  }
  self->store_failed = !store_add_results(self->db, self->run_id, rows, count, error);
  return !self->store_failed;
}

static void settle(check *found, const tally *sum, const pool *work, const char *cut_short) {
  uint32_t ops = 0;
  for (int i = 0; i < work->cases->count; i++) ops |= op_bit(work, i);
  if (!sum->failed && sum->pairs < work->cases->count) {
    check_set(found, CHECK_SKIPPED, "%s, after %d of %d cases", cut_short, sum->pairs,
              work->cases->count);
  } else if (!sum->failed && (sum->unchecked || sum->ops_passed != ops)) {
    check_set(found, CHECK_SKIPPED, "%s", sum->first_gap);
  } else {
    check_measure(found, sum->failed, "%d results right and %d refused, over %d op%s%s",
                  sum->passed, sum->refused, __builtin_popcount(ops), ops & (ops - 1) ? "s" : "",
                  sum->first_failure);
  }
}

bool ops_run(supervisor *parent, const pool *work, store *db, int64_t run_id, diagnostic *error) {
  static counter state;
  state = (counter){.work = work, .db = db, .run_id = run_id};
  bool *skip = calloc(work->cases->count, parent->count);
  if (!skip) return out_of_memory(error);
  for (int64_t i = 0; i < (int64_t)work->cases->count * parent->count; i++) {
    skip[i] = parent->shared_cards[i % parent->count].watch.lost;
  }
  pool timed = *work;
  timed.skip = skip;
  timed.deliver = deliver;
  timed.data = &state;
  timed.interruption = parent->interruption;
  timed.deadline = schedule_end(&parent->plan, PHASE_OPS);
  /* A kernel that hangs has to be seen to, before the phase's time is up. */
  timed.timeout_seconds =
      fmin(parent->plan.patience, fmax((timed.deadline - clock_seconds()) / 2, 8));
  diagnostic why = {0};
  TEXT_SET(why.text, "%s", parent->stopped);
  if (!*parent->stopped) pool_run(&timed, &why);
  for (int i = 0; i < parent->count; i++) {
    settle(&parent->shared_cards[i].record.checks[CHECK_OPS], &state.tallies[i], work,
           skip[i] ? "the card was lost" : why.text);
  }
  free(skip);
  if (state.store_failed) *error = why;
  return !state.store_failed;
}
