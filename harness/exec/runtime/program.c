/* The runtime within a program under `headroom exec`. It owns its context, and reports to the
 * session. */
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "harness/exec/runtime/module.h"
#include "harness/exec/runtime/owner.h"
#include "harness/exec/runtime/tally.h"

enum { EXIT_FAULT = 1, EXIT_UNCHECKED = 3, CALLS_AFTER_FAULT = 1000000, MAX_NOTES = 20 };

static exec_session *session;
static pid_t opener;

/* Before main, which may clear the environment. */
__attribute__((constructor)) static void join_session(void) {
  const char *path = getenv(EXEC_SESSION_VARIABLE);
  const int file = path ? open(path, O_RDWR | O_CLOEXEC) : -1;
  if (file < 0) return;
  void *mapped = mmap(NULL, lseek(file, 0, SEEK_END), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  if (mapped != MAP_FAILED) session = mapped;
  close(file);
}

static void print_from_device(const char *text, size_t bytes, void *unused) {
  (void)unused;
  fwrite(text, 1, bytes, stdout);
}

bool owner_open(void) {
  if (!session) return false;
  sim_config config = session->config;
  config.print = print_from_device;
  runtime.limits = session->limits;
  runtime.context = sim_create(&config);
  opener = getpid();
  return runtime.context != NULL;
}

cudaError_t owner_reset(void) {
  sim_context *context = runtime.context;
  (void)stream_wait_for_all();
  runtime_forget_context();
  modules_reset_settings();
  sim_destroy(context);
  return cudaSuccess;
}

static const char *fault_name(sim_status status) {
  switch (status) {
    case SIM_UNCHECKED: return "unchecked";
    case SIM_TIMEOUT: return "timeout";
    case SIM_OUT_OF_BOUNDS: return "fault: out-of-bounds";
    case SIM_MISALIGNED: return "fault: misaligned";
    case SIM_UNINITIALIZED: return "fault: uninitialized";
    case SIM_RACE: return "fault: race";
    case SIM_DEADLOCK: return "fault: deadlock";
    case SIM_LAUNCH_LIMIT: return "fault: launch-limit";
    case SIM_UNSUPPORTED_ARCH: return "fault: unsupported-arch";
    default: return "fault: crash";
  }
}

static bool shares_error_stream(void) {
  struct stat ours;
  return fstat(STDERR_FILENO, &ours) == 0 && ours.st_dev == session->error_stream.st_dev &&
         ours.st_ino == session->error_stream.st_ino;
}

void owner_report(sim_status status, const char *text) {
  char report[sizeof session->unseen_report];
  snprintf(report, sizeof report, "headroom: %s: %s\n", fault_name(status), text);
  fflush(stdout);
  dprintf(STDERR_FILENO, "%s", report);
  if (!shares_error_stream() && !atomic_exchange(&session->has_unseen_report, true))
    snprintf(session->unseen_report, sizeof session->unseen_report, "%s", report);
  tally_report(session, status, text);
  if (status != SIM_UNCHECKED) {
    session->faulted = true;
    return;
  }
  /* Were the program to go on, it would blame its kernels for what we lack. */
  session->unchecked = true;
  _exit(EXIT_UNCHECKED);
}

void owner_note(const char *text) {
  static int count;
  if (count++ < MAX_NOTES) dprintf(STDERR_FILENO, "headroom: note: %s\n", text);
}

/* Runs what the program has left queued. A forked child has only a copy of that. */
__attribute__((destructor)) static void finish(void) {
  if (getpid() != opener) return;
  runtime_lock();
  runtime.exiting = true;
  if (runtime.context) (void)stream_wait_for_all();
  if (runtime.unnoticed) owner_report(runtime.unnoticed, runtime.unnoticed_refusal);
  runtime.unnoticed = SIM_OK;
  runtime_unlock();
}

/* A card makes progress by itself, and a program may wait for that with no call at all: on a mapped
 * flag, or for a callback. One that ignores a fault may instead poll for success for ever. */
static void *watch(void *unused) {
  for (uint64_t seen = 0, at_fault = 0;; runtime_unlock()) {
    sleep(1);
    runtime_lock();
    if (runtime.context && !runtime.exiting && runtime.calls == seen) (void)stream_wait_for_all();
    seen = runtime.calls;
    if (!runtime.sticky) at_fault = seen;
    if (seen - at_fault > CALLS_AFTER_FAULT) _exit(EXIT_FAULT);
  }
  return unused;
}

static void start_watching(void) {
  sigset_t all;
  sigset_t before;
  pthread_t thread;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before); /* the program's signals are for its own threads */
  if (pthread_create(&thread, NULL, watch, NULL) == 0) pthread_detach(thread);
  pthread_sigmask(SIG_SETMASK, &before, NULL);
  atexit(finish); /* ahead of the destructors that are registered so far */
}

void owner_queued(const operation *work, cudaStream_t stream) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  (void)stream;
  session->unfinished += work->kind == OPERATION_KERNEL;
  if (work->kind == OPERATION_KERNEL) tally_queued(session, work);
  pthread_once(&once, start_watching);
}

void owner_finished(const operation *work) {
  session->unfinished -= work->kind == OPERATION_KERNEL;
  if (work->kind == OPERATION_KERNEL) tally_finished(work);
}

sim_status owner_wait(sim_stream *queue) {
  return queue ? sim_synchronize_stream(runtime.context, queue) : sim_synchronize(runtime.context);
}
