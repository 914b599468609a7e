/* The process that tests a card, or watches one. */
#include <sys/mman.h>

#include "harness/base/clock.h"
#include "harness/devices/backends/catalog.h"
#include "harness/qualify/checks/card_session.h"
#include "harness/run/workers/process.h"
#include "harness/run/workers/protocol.h"

static const struct {
  bool (*run)(card_session *self);
  bool needs_gpu;
  check_id checks[5];
} tests[PHASE_COUNT] = {
    [PHASE_OPEN] = {NULL, false, {CHECK_COUNT}},
    [PHASE_MEMORY] = {memory_test, false, {CHECK_MEMORY, CHECK_COUNT}},
    [PHASE_DEVICE_COPY] = {copies_test_device, true, {CHECK_DEVICE_COPY, CHECK_COUNT}},
    [PHASE_HOST_COPY] = {copies_test_host,
                         true,
                         {CHECK_DEVICE_TO_HOST, CHECK_HOST_TO_DEVICE, CHECK_COUNT}},
    [PHASE_GEMM] = {gemm_test,
                    true,
                    {CHECK_GEMM_F16, CHECK_GEMM_BF16, CHECK_GEMM_F32, CHECK_GEMM_ANSWERS,
                     CHECK_COUNT}},
    [PHASE_LOAD] = {load_test,
                    false,
                    {CHECK_MULTIPROCESSORS, CHECK_REPEATED_GEMM, CHECK_SUSTAINED_GEMM,
                     CHECK_STEADINESS, CHECK_COUNT}},
};

const check_id *probe_checks(phase of) { return tests[of].checks; }

void probe_abandon(shared_card *on, phase of, check_status status, const char *cause) {
  if (of == PHASE_PEERS) {
    if (on->peer_copy.status == CHECK_PENDING) check_set(&on->peer_copy, status, "%s", cause);
    return;
  }
  const char *blamed = NULL;
  for (const check_id *id = tests[of].checks; *id != CHECK_COUNT; id++) {
    check *found = &on->record.checks[*id];
    if (found->status != CHECK_PENDING) continue;
    if (blamed) {
      check_set(found, CHECK_SKIPPED, "it did not finish, since %s failed", blamed);
    } else {
      check_set(found, status, "%s", cause);
      if (status == CHECK_FAILED) blamed = check_kinds[*id].name;
    }
  }
}

static bool open_session(card_session *sessions, shared_card *shared_cards, int index,
                         const probe_task *task) {
  diagnostic error;
  if (sessions[index].gpu ||
      card_session_open(&sessions[index], &shared_cards[index], task, &error)) {
    sessions[index].gpu->failure = (result_outcome){0};
    return true;
  }
  diagnostic_prefix(&error, "it could not start");
  probe_abandon(&shared_cards[task->card], task->phase, CHECK_SKIPPED, error.text);
  return false;
}

/* Returns whether the process is fit for another task. */
static bool run_task(card_session *sessions, shared_card *shared_cards, const probe_task *task) {
  shared_card *on = &shared_cards[task->card];
  if (tests[task->phase].needs_gpu && on->info.limits.simulated) {
    probe_abandon(on, task->phase, CHECK_SKIPPED, "not measured: the device is simulated");
    return true;
  }
  if (!open_session(sessions, shared_cards, task->card, task) ||
      !open_session(sessions, shared_cards, task->peer, task)) {
    return false;
  }
  if (task->phase == PHASE_OPEN) return true;
  card_session *own = &sessions[task->card], *other = &sessions[task->peer];
  on->began = clock_seconds();
  if (task->phase == PHASE_PEERS ? copies_test_peer(own, other) : tests[task->phase].run(own)) {
    return !own->gpu->poisoned && !other->gpu->poisoned;
  }
  const result_outcome *failure = &(own->gpu->failure.status ? own : other)->gpu->failure;
  probe_abandon(on, task->phase, result_is_finding(failure->status) ? CHECK_FAILED : CHECK_SKIPPED,
                failure->reason);
  return false;
}

bool probe_serve(diagnostic *error) {
  static card_session sessions[CATALOG_MAX_DEVICES];
  static probe_task task; /* the sessions point to its schedule */
  if (!process_receive_first(&task, sizeof task)) {
    return bad_input(error, "a probe is started by `headroom qualify`, not by hand");
  }
  shared_card *shared_cards = mmap(NULL, task.card_count * sizeof *shared_cards,
                                   PROT_READ | PROT_WRITE, MAP_SHARED, task.shared_file, 0);
  if (shared_cards == MAP_FAILED) return no_verdict(error, "a probe's memory: %s", strerror(errno));
  if (task.phase == PHASE_WATCH) {
    watch_card(&shared_cards[task.card], &task.plan);
    return true;
  }
  bool fit = true;
  do {
    fit = run_task(sessions, shared_cards, &task);
    packet_send(WORKER_SOCKET, &fit, sizeof fit);
  } while (fit && packet_receive(WORKER_SOCKET, &task, sizeof task));
  for (int i = 0; i < CATALOG_MAX_DEVICES; i++) card_session_close(&sessions[i]);
  return true;
}
