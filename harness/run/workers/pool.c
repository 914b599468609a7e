#include "harness/run/workers/pool.h"

#include <poll.h>
#include <stdlib.h>

#include "harness/base/array.h"
#include "harness/base/clock.h"
#include "harness/base/text.h"
#include "harness/run/python/server.h"
#include "harness/run/python/trace.h"
#include "harness/run/workers/protocol.h"

enum {
  SIMULATED_LANE = CATALOG_MAX_DEVICES,
  MAX_WORKERS = POOL_MAX_JOBS + CATALOG_MAX_DEVICES,
  POLL_MS = 100,
  LOADING_SECONDS = 600,
};

typedef struct {
  process process;
  int trace;
  int lane; /* a GPU's index, or SIMULATED_LANE */
  bool busy;
  worker_task task;
  double deadline;
  report_kind doing; /* by its latest report */
  result pending;    /* the row to report should the worker die */
  result *rows;
  int row_count;
  double baseline_us;
} worker;

typedef struct {
  const pool *pool;
  run_options options;
  int64_t next[SIMULATED_LANE + 1]; /* the first turn that each lane has not looked at */
  worker *workers;
  int worker_count;
  diagnostic *error;
} supervisor;

static int lane_of(const pool *self, int64_t position) {
  const int index = (int)(position % self->devices->count);
  return self->devices->items[index].limits.simulated ? SIMULATED_LANE : index;
}

/* Python plugins are imported anew for another device, so with them each device's cases come
 * together. */
static int64_t position_in_turn(const pool *self, int64_t turn) {
  const int64_t cases = self->cases->count;
  return self->options->python.count ? turn % cases * self->devices->count + turn / cases : turn;
}

/* The lane's first turn from `turn` on that is still to do, or -1. */
static int64_t find_work(const pool *self, int lane, int64_t turn) {
  for (; turn < (int64_t)self->cases->count * self->devices->count; turn++) {
    const int64_t position = position_in_turn(self, turn);
    if (lane_of(self, position) == lane && !(self->skip && self->skip[position])) return turn;
  }
  return -1;
}

static bool start_worker(supervisor *self, worker *child) {
  const char *program = self->pool->program;
  if (!self->options.python.count)
    return process_start(&child->process, program, "worker", self->error);
  if (!child->trace) child->trace = trace_create();
  if (child->trace < 0) return no_verdict(self->error, "cannot start a worker: too many files");
  const int inherited[] = {child->trace, self->pool->python_server};
  if (child->lane != SIMULATED_LANE)
    return python_server_start_worker(&child->process, inherited, self->error);
  return process_start_program(&child->process, program,
                               (const char *[]){"headroom", "worker", NULL}, inherited,
                               self->error);
}

static bool send_task(supervisor *self, worker *child) {
  self->options.simulated = child->lane == SIMULATED_LANE;
  const bool is_new = !child->process.pid;
  if (is_new) {
    if (!start_worker(self, child)) return false;
    packet_send(child->process.socket, &self->options, sizeof self->options);
  }
  const case_runner about = {
      .options = &self->options, .device = &child->task.device, .position = child->task.position};
  case_runner_start_row(&about, &child->task.spec, &child->pending);
  child->task.first_kernel = child->row_count;
  child->doing = REPORT_DONE;
  /* The time that a worker takes to start is no kernel's. */
  child->deadline = clock_seconds() + self->pool->timeout_seconds + (is_new ? LOADING_SECONDS : 0);
  packet_send(child->process.socket, &child->task,
              sizeof child->task); /* poll shows a dead worker */
  return true;
}

static bool give_work(supervisor *self, worker *child) {
  const pool *work = self->pool;
  const int64_t turn = find_work(work, child->lane, self->next[child->lane]);
  child->busy = turn >= 0;
  if (!child->busy) return true;
  self->next[child->lane] = turn + 1;
  const int64_t position = position_in_turn(work, turn);
  const listed_case *listed = &work->cases->items[position / work->devices->count];
  const int index = (int)(position % work->devices->count);
  child->task = (worker_task){.position = position,
                              .spec = listed->spec,
                              .gpu_only = listed->gpu_only,
                              .device_index = index,
                              .device = work->devices->items[index]};
  TEXT_SET(child->task.op, "%s", listed->spec.op->name);
  return send_task(self, child);
}

static bool keep_row(supervisor *self, worker *child, const result *row) {
  result *kept = ARRAY_APPEND(child->rows, child->row_count, self->error);
  if (!kept) return false;
  *kept = *row;
  if (row->timing.median_us > 0) kept->timing.speedup = child->baseline_us / row->timing.median_us;
  return true;
}

static bool finish_task(supervisor *self, worker *child) {
  const int count = child->row_count;
  child->row_count = 0;
  child->baseline_us = 0;
  return self->pool->deliver(child->rows, count, self->pool->data, self->error) &&
         give_work(self, child);
}

static bool reap(supervisor *self, worker *child, bool hung) {
  if (hung && child->trace) trace_interrupt(child->trace, &child->process);
  process_stop(&child->process, !hung);
  result_outcome *outcome = &child->pending.outcome;
  if (child->doing == REPORT_LOADING || child->doing == REPORT_WITNESS) {
    /* The row's kernel is not to blame, and the row says so already. */
  } else if (hung) {
    outcome_set(outcome, STATUS_TIMEOUT, FAULT_NONE, "no answer in %g s (--timeout)",
                self->pool->timeout_seconds);
  } else {
    process_explain_end(&child->process, outcome);
    diagnostic unused;
    if (!op_table_find(&builtin_ops, child->task.op, &unused))
      TEXT_APPEND(outcome->reason, "; the op's inputs and reference are computed there too");
  }
  if (child->trace) trace_append_line(child->trace, outcome);
  if (!keep_row(self, child, &child->pending)) return false;
  /* A death outside any kernel would only happen again. */
  const bool in_kernel = child->doing == REPORT_BEGIN || child->doing == REPORT_WITNESS;
  return in_kernel ? send_task(self, child) : finish_task(self, child);
}

static bool receive_report(supervisor *self, worker *child) {
  worker_report report;
  if (!packet_receive(child->process.socket, &report, sizeof report))
    return reap(self, child, false);
  child->deadline = clock_seconds() + self->pool->timeout_seconds;
  child->doing = report.kind;
  switch (report.kind) {
    case REPORT_LOADING: child->deadline += LOADING_SECONDS; __attribute__((fallthrough));
    case REPORT_WITNESS:
    case REPORT_BEGIN: child->pending = report.row; return true;
    case REPORT_RESUMED: return true;
    case REPORT_REFUSED: return no_verdict(self->error, "%s", report.row.outcome.reason);
    case REPORT_ROW:
      child->pending.kernel[0] = '\0';
      if (report.baseline) child->baseline_us = report.row.timing.median_us;
      return keep_row(self, child, &report.row);
    case REPORT_POISONED: process_stop(&child->process, true); return send_task(self, child);
    case REPORT_DONE: break;
  }
  return finish_task(self, child);
}

static bool supervise(supervisor *self) {
  struct pollfd sockets[MAX_WORKERS];
  for (;;) {
    int busy = 0;
    for (int i = 0; i < self->worker_count; i++) {
      const worker *child = &self->workers[i];
      sockets[i] =
          (struct pollfd){.fd = child->busy ? child->process.socket : -1, .events = POLLIN};
      busy += child->busy;
    }
    if (!busy) return true;
    poll(sockets, self->worker_count, POLL_MS);
    const int interruption = *self->pool->interruption;
    if (interruption < 0) return no_verdict(self->error, "interrupted");
    if (interruption)
      return no_verdict(self->error, "stopped by SIG%s", sigabbrev_np(interruption));
    if (self->pool->deadline > 0 && clock_seconds() > self->pool->deadline)
      return no_verdict(self->error, "it ran out of time");
    for (int i = 0; i < self->worker_count; i++) {
      worker *child = &self->workers[i];
      if (sockets[i].revents) {
        if (!receive_report(self, child)) return false;
      } else if (child->busy && clock_seconds() > child->deadline && !reap(self, child, true)) {
        return false;
      }
    }
  }
}

static bool spawn_workers(supervisor *self) {
  const pool *work = self->pool;
  int simulating = 0;
  for (int64_t at = -1;
       simulating < work->jobs && (at = find_work(work, SIMULATED_LANE, at + 1)) >= 0;)
    simulating++;
  /* With fewer cases than jobs, the spare cores run the blocks of one launch side by side. */
  self->options.threads = simulating ? work->jobs / simulating : 1;
  self->workers = calloc(simulating + work->devices->count, sizeof(worker));
  if (!self->workers) return out_of_memory(self->error);
  while (self->worker_count < simulating) self->workers[self->worker_count++].lane = SIMULATED_LANE;
  for (int i = 0; i < work->devices->count; i++) {
    if (lane_of(work, i) == i) self->workers[self->worker_count++].lane = i;
  }
  if (work->standby && self->worker_count) {
    self->workers->process = work->standby->process;
    self->workers->trace = work->standby->trace;
    *work->standby = (pool_member){0};
  }
  for (int i = 0; i < self->worker_count; i++) {
    if (!give_work(self, &self->workers[i])) return false;
  }
  return true;
}

void pool_member_release(pool_member *self) {
  process_stop(&self->process, true);
  if (self->trace > 0) close(self->trace);
  self->trace = 0;
}

bool pool_run(const pool *self, diagnostic *error) {
  supervisor state = {.pool = self, .options = *self->options, .error = error};
  const bool ok = spawn_workers(&state) && supervise(&state);
  process leaving[MAX_WORKERS];
  for (int i = 0; i < state.worker_count; i++) {
    worker *child = &state.workers[i];
    const bool stays = ok && self->standby && i == 0;
    if (stays) *self->standby = (pool_member){child->process, child->trace};
    if (!stays && child->trace > 0) close(child->trace);
    leaving[i] = stays ? (process){0} : child->process;
    free(child->rows);
  }
  process_stop_all(leaving, state.worker_count, ok ? PROCESS_PATIENCE_SECONDS : 0);
  free(state.workers);
  return ok;
}
