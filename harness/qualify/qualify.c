#include "harness/qualify/qualify.h"

#include <math.h>
#include <string.h>
#include <unistd.h>

#include "harness/base/checkout.h"
#include "harness/base/clock.h"
#include "harness/base/text.h"
#include "harness/devices/backends/gpu.h"
#include "harness/history/store/cards.h"
#include "harness/qualify/checks/judge.h"
#include "harness/qualify/checks/ops.h"
#include "harness/qualify/checks/peers.h"
#include "harness/run/recording.h"

static const char *const phase_titles[PHASE_COUNT] = {
    "reading health", "opening",        "memory patterns", "device copies", "host copies",
    "GEMMs",          "sustained load", "peer copies",     "ops",           "reading health again"};

static void start_record(shared_card *on, const schedule *plan) {
  card *record = &on->record;
  const hr_limits *limits = &on->info.limits;
  const time_t now = time(NULL);
  struct tm calendar;
  hr_reason why;
  card_init(record);
  record->identity = on->info.identity;
  record->multiprocessors = limits->multiprocessors;
  gethostname(record->host, sizeof record->host - 1);
  TEXT_SET(record->level, "%s", plan->level);
  strftime(record->started_at, sizeof record->started_at, "%FT%TZ", gmtime_r(&now, &calendar));
  if (limits->simulated) {
    TEXT_SET(on->watch.trouble, "not read: the device is simulated");
    return;
  }
  record->memory_gib = round((double)limits->memory_bytes / (1 << 30) * 100) / 100;
  if (!monitor_bus_id(&on->info, record->bus_id, sizeof record->bus_id, &why)) {
    TEXT_SET(on->watch.trouble, "%s", why.text);
  }
}

static void announce(const supervisor *parent, phase of, FILE *progress) {
  if (*parent->stopped) return;
  fprintf(progress, "%5.0f s  %s\n", clock_seconds() - parent->plan.start, phase_titles[of]);
  fflush(progress);
}

static void run_on_cards(supervisor *parent, phase of) {
  assignment assignments[CATALOG_MAX_DEVICES];
  int count = 0;
  for (int i = 0; i < parent->count; i++) {
    if (of == PHASE_WATCH && *parent->shared_cards[i].watch.trouble) continue;
    assignments[count++] =
        (assignment){of == PHASE_WATCH ? &parent->watchers[i] : &parent->probes[i], i, i};
  }
  const double end = schedule_end(&parent->plan, of);
  if (of != PHASE_HOST_COPY) {
    supervisor_run(parent, of, assignments, count, end);
    return;
  }
  /* Cards share PCIe switches, so they take turns. One that hangs leaves time for the rest. */
  for (int i = 0; i < count; i++) {
    supervisor_run(parent, of, &assignments[i], 1,
                   i + 1 < count ? (clock_seconds() + end) / 2 : end);
  }
}

static bool run_phases(supervisor *parent, const qualify_request *request, int64_t run_id,
                       diagnostic *error) {
  for (phase of = PHASE_WATCH; of <= PHASE_LOAD; of++) {
    announce(parent, of, request->progress);
    run_on_cards(parent, of);
  }
  /* A card in exclusive mode takes one process at a time. */
  supervisor_stop_all(parent, parent->probes, PHASE_LOAD);
  if (parent->count > 1) announce(parent, PHASE_PEERS, request->progress);
  peers_run(parent);
  announce(parent, PHASE_OPS, request->progress);
  const bool ok = ops_run(parent, request->work, request->db, run_id, error);
  announce(parent, PHASE_CLOSE, request->progress);
  supervisor_stop_all(parent, parent->watchers, PHASE_CLOSE);
  return ok;
}

static bool begin_run(const qualify_request *request, int64_t *run_id, diagnostic *error) {
  store_run about = request->about;
  checkout state;
  char hash[48] = "qualify-"; /* which `run --resume` never takes for its own */
  recording_hash_cases(request->work, hash + strlen(hash), sizeof hash - strlen(hash));
  about.cases_hash = hash;
  about.commit = checkout_read(&state) ? state.commit.text : NULL;
  about.dirty = state.dirty;
  about.edits = state.edits;
  about.toolkit = gpu_toolkit_version();
  about.pair_count = (int64_t)request->work->cases->count * request->work->devices->count;
  const bool ok = store_begin_run(request->db, &about, run_id, error);
  free(state.edits);
  return ok;
}

static int count_like_cards(const supervisor *parent, const shared_card *one) {
  int count = 0;
  for (const shared_card *on = parent->shared_cards; on < parent->shared_cards + parent->count;
       on++) {
    count += !on->info.limits.simulated && !strcmp(on->info.identity.name, one->info.identity.name);
  }
  return count;
}

/* A misspelt model must not leave the cards to pass on the loose built-in floors. */
static void flag_unused_limits(const profile *limits, card *records, int count) {
  bool given = false;
  for (const profile_limit *one = limits->limits; one < limits->limits + limits->count; one++) {
    if (one->built_in) continue;
    given = true;
    for (int i = 0; i < count; i++) {
      if (strcasecmp(one->model, records[i].identity.name) == 0) return;
    }
  }
  for (int i = 0; given && i < count; i++) {
    check *found = &records[i].checks[CHECK_IDENTITY];
    found->status = CHECK_SKIPPED;
    TEXT_APPEND(found->detail, "; --profile and --known-good give no limit for its model, [%s]",
                records[i].identity.name);
  }
}

static void finish_records(const supervisor *parent, const profile *limits, card *records) {
  for (int i = 0; i < parent->count; i++) {
    const int like_cards = count_like_cards(parent, &parent->shared_cards[i]);
    records[i] = parent->shared_cards[i].record;
    records[i].seconds = clock_seconds() - parent->plan.start;
    judge_health(&records[i], &parent->shared_cards[i].watch, like_cards);
    judge_figures(&records[i], limits, like_cards);
  }
  flag_unused_limits(limits, records, parent->count);
}

static bool store_records(store *db, int64_t run_id, const card *records, int count,
                          diagnostic *error) {
  bool ok = store_begin_batch(db, error);
  for (int i = 0; ok && i < count; i++) {
    json_object *record = card_to_json(&records[i]);
    ok = store_add_card(db, run_id, record, error);
    json_object_put(record);
  }
  return store_end_batch(db, ok && store_finish_run(db, run_id, error), error);
}

bool qualify_run(const qualify_request *request, card *records, int64_t *run_id,
                 diagnostic *error) {
  static supervisor parent;
  const pool *work = request->work;
  if (!begin_run(request, run_id, error) ||
      !supervisor_open(&parent, work, &request->plan, error)) {
    return false;
  }
  for (int i = 0; i < parent.count; i++) start_record(&parent.shared_cards[i], &parent.plan);
  bool ok = run_phases(&parent, request, *run_id, error);
  finish_records(&parent, request->limits, records);
  ok = ok && store_records(request->db, *run_id, records, parent.count, error);
  supervisor_close(&parent);
  return ok;
}
