#include "harness/qualify/supervisor.h"

#include <fcntl.h>
#include <math.h>
#include <poll.h>
#include <signal.h>
#include <sys/mman.h>

#include "harness/base/clock.h"
#include "harness/base/text.h"
#include "harness/run/workers/protocol.h"

enum { POLL_MS = 100, LEAST_SPARE_SECONDS = 1, LEAST_HANG_SECONDS = 5, EXIT_SECONDS = 10 };

static atomic_int interruption;

static void note_signal(int number) { interruption = number; }

bool supervisor_open(supervisor *self, const pool *work, const schedule *plan, diagnostic *error) {
  const device_list *devices = work->devices;
  const size_t bytes = devices->count * sizeof(shared_card);
  *self = (supervisor){.plan = *plan,
                       .program = work->program,
                       .interruption = &interruption,
                       .threads = (work->jobs - 1) / devices->count + 1,
                       .count = devices->count};
  const int file = memfd_create("headroom-cards", 0);
  /* Not `file` itself, which might be the number that a probe's socket takes. */
  self->shared_file = fcntl(file, F_DUPFD, WORKER_SOCKET + 1);
  self->shared_cards =
      ftruncate(self->shared_file, (off_t)bytes) == 0
          ? mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, self->shared_file, 0)
          : MAP_FAILED;
  if (self->shared_cards == MAP_FAILED)
    return no_verdict(error, "shared memory: %s", strerror(errno));
  close(file);
  for (int i = 0; i < self->count; i++) self->shared_cards[i].info = devices->items[i];
  signal(SIGINT, note_signal);
  signal(SIGTERM, note_signal);
  return true;
}

void supervisor_close(supervisor *self) {
  munmap(self->shared_cards, self->count * sizeof(shared_card));
  close(self->shared_file);
  signal(SIGINT, SIG_DFL);
  signal(SIGTERM, SIG_DFL);
}

static bool is_stopped(supervisor *self) {
  if (interruption) TEXT_SET(self->stopped, "stopped by SIG%s", sigabbrev_np(interruption));
  return *self->stopped;
}

static void abandon(supervisor *self, phase of, const assignment *job, bool is_fault,
                    const char *cause) {
  shared_card *on = &self->shared_cards[job->card];
  on->loaded = false;
  if (of == PHASE_WATCH) {
    TEXT_SET(on->watch.trouble, "NVML: %s", cause);
  } else if (is_fault && on->began == 0) {
    char whole[512];
    TEXT_SET(whole, "it could not start: %s", cause);
    probe_abandon(on, of, CHECK_SKIPPED, whole);
  } else {
    probe_abandon(on, of, is_fault ? CHECK_FAILED : CHECK_SKIPPED, cause);
  }
}

static bool may_begin(supervisor *self, phase of, const assignment *job, double end,
                      diagnostic *why) {
  if (is_stopped(self)) return no_verdict(why, "%s", self->stopped);
  if (self->shared_cards[job->card].watch.lost) return no_verdict(why, "the card was lost");
  if (end - clock_seconds() < schedule_work(&self->plan, of) + LEAST_SPARE_SECONDS) {
    return no_verdict(why, "no time was left for it");
  }
  return job->by->pid || process_start(job->by, self->program, "probe", why);
}

/* Returns the socket that will bring its answer, or -1. */
static int begin(supervisor *self, phase of, const assignment *job, double end) {
  diagnostic why;
  self->shared_cards[job->card].began = 0;
  if (!may_begin(self, of, job, end, &why)) {
    abandon(self, of, job, false, why.text);
    return -1;
  }
  const probe_task task = {of,          job->card,     job->peer, self->shared_file,
                           self->count, self->threads, self->plan};
  packet_send(job->by->socket, &task, sizeof task); /* poll shows a dead probe */
  return job->by->socket;
}

static void receive_answer(supervisor *self, phase of, const assignment *job) {
  bool fit = false;
  const bool answered = packet_receive(job->by->socket, &fit, sizeof fit);
  if (fit) return;
  process_stop_all(job->by, 1, 1);
  if (answered) return;
  result_outcome crash;
  process_explain_end(job->by, &crash);
  abandon(self, of, job, true, crash.reason);
}

/* Only a probe that had ample time has hung; a run that is behind its schedule blames no card. */
static void explain_silence(supervisor *self, phase of, const assignment *job, double start,
                            double end) {
  const double waited = end - fmax(start, self->shared_cards[job->card].began);
  const double ample =
      schedule_work(&self->plan, of) + fmin(LEAST_HANG_SECONDS, self->plan.patience / 2);
  char cause[64];
  TEXT_SET(cause, "%s: no answer in %.1f s", waited >= ample ? "it hung" : "time ran out", waited);
  if (is_stopped(self)) {
    abandon(self, of, job, false, self->stopped);
  } else {
    abandon(self, of, job, waited >= ample, cause);
  }
}

static void give_up(supervisor *self, phase of, const assignment *assignments,
                    const struct pollfd *sockets, int count, double start) {
  process silent[CATALOG_MAX_DEVICES] = {0};
  const double end = clock_seconds();
  for (int i = 0; i < count; i++) {
    if (sockets[i].fd < 0) continue;
    silent[i] = *assignments[i].by;
    *assignments[i].by = (process){0};
  }
  process_stop_all(silent, count, 0);
  for (int i = 0; i < count; i++) {
    if (sockets[i].fd >= 0) explain_silence(self, of, &assignments[i], start, end);
  }
}

void supervisor_run(supervisor *self, phase of, const assignment *assignments, int count,
                    double end) {
  struct pollfd sockets[CATALOG_MAX_DEVICES];
  const double start = clock_seconds();
  int waiting = 0;
  for (int i = 0; i < count; i++) {
    sockets[i] = (struct pollfd){.fd = begin(self, of, &assignments[i], end), .events = POLLIN};
    waiting += sockets[i].fd >= 0;
  }
  end = fmin(end, start + schedule_work(&self->plan, of) + self->plan.patience);
  for (bool last = false; waiting && !last;) {
    /* An answer that came while another probe was being stopped is still received. */
    last = clock_seconds() >= end || is_stopped(self);
    if (poll(sockets, count, last ? 0 : POLL_MS) <= 0) continue;
    for (int i = 0; i < count; i++) {
      if (!sockets[i].revents) continue;
      receive_answer(self, of, &assignments[i]);
      sockets[i].fd = -1;
      waiting--;
    }
  }
  if (waiting) give_up(self, of, assignments, sockets, count, start);
}

void supervisor_stop_all(supervisor *self, process *all, phase of) {
  const double left = schedule_end(&self->plan, of) - clock_seconds();
  const double most = fmin(EXIT_SECONDS, self->plan.patience);
  process_stop_all(all, self->count, fmax(LEAST_SPARE_SECONDS, fmin(left, most)));
  is_stopped(self);
}
