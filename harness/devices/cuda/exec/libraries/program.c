/* The driver's owner within a program under `headroom exec`. It reports to the session. */
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <unistd.h>

#include "harness/devices/cuda/driver/owner.h"
#include "harness/devices/cuda/exec/libraries/nvrtc.h"
#include "harness/devices/cuda/exec/libraries/tally.h"

enum { EXIT_FAULT = 1, EXIT_UNCHECKED = 3, CALLS_AFTER_FAULT = 1000000, MAX_NOTES = 20 };

static exec_session *session;
static char session_path[64];
static pid_t opener;

/* Before main, which may clear the environment. */
__attribute__((constructor)) static void join_session(void) {
  const char *path = getenv(EXEC_SESSION_VARIABLE);
  const int file = path ? open(path, O_RDWR | O_CLOEXEC) : -1;
  if (file < 0) return;
  snprintf(session_path, sizeof session_path, "%s", path);
  void *mapped = mmap(NULL, lseek(file, 0, SEEK_END), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  if (mapped != MAP_FAILED) session = mapped;
  close(file);
}

static void print_from_device(const char *text, size_t bytes, void *unused) {
  (void)unused;
  fwrite(text, 1, bytes, stdout);
}

static driver_device *find_device(CUdevice ordinal) {
  static driver_device only = {.bus_id = "0000:00:00.0"};
  if (!session || ordinal) return NULL;
  if (!opener) {
    only.limits = session->limits;
    only.config = session->config;
    only.config.print = print_from_device;
    only.config.suppressions = session->suppressions;
    only.config.notify = tally_finding;
    only.config.notify_data = session;
    opener = getpid();
    /* Held until this process ends, so that the supervisor can tell that it has not. */
    flock(open(session_path, O_RDONLY | O_CLOEXEC), LOCK_SH);
  }
  return &only;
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

static void report_to_session(sim_status status, const char *text) {
  if (!session) return;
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

static void note(const char *text) {
  static int count;
  if (count++ < MAX_NOTES) dprintf(STDERR_FILENO, "headroom: note: %s\n", text);
}

/* Runs what the program has left queued. A forked child has only a copy of that. */
__attribute__((destructor)) static void finish(void) {
  if (getpid() != opener) return;
  driver_lock();
  driver.exiting = true;
  contexts_wait();
  if (driver.unnoticed) report_to_session(driver.unnoticed, driver.unnoticed_refusal);
  driver.unnoticed = SIM_OK;
  driver_unlock();
}

/* A card makes progress by itself, and a program may wait for that with no call at all: on a mapped
 * flag, or for a callback. One that ignores a fault may instead poll for success for ever. */
static void *watch(void *unused) {
  for (uint64_t seen = 0, at_fault = 0;; driver_unlock()) {
    sleep(1);
    driver_lock();
    if (!driver.exiting && driver.calls == seen) contexts_wait();
    seen = driver.calls;
    if (!active || !active->sticky) at_fault = seen;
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

static CUresult queued(const operation *work, CUstream stream) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  (void)stream;
  session->unfinished += work->kind == OPERATION_KERNEL;
  if (work->kind == OPERATION_KERNEL) tally_queued(session, work);
  pthread_once(&once, start_watching);
  return CUDA_SUCCESS;
}

static sim_status finished(const operation *work) {
  session->unfinished -= work->kind == OPERATION_KERNEL;
  if (work->kind == OPERATION_KERNEL) tally_finished(session, work);
  if (work->kind == OPERATION_COPY && session->hashes_results) tally_copied(session, work);
  return SIM_OK;
}

const driver_owner owner = {find_device,      report_to_session,
                            .note = note,     .loading = nvrtc_find_ptx,
                            .queued = queued, .finished = finished};
