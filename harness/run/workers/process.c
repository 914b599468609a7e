#include "harness/run/workers/process.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "harness/base/clock.h"
#include "harness/run/workers/protocol.h"

enum { DYING_SECONDS = 3 };

static void become_worker(const char *command, int socket, pid_t parent) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (getppid() != parent) _exit(EXIT_NO_VERDICT);
  /* Ctrl-C reaches the whole group, and must not look like a kernel's crash. */
  signal(SIGINT, SIG_IGN);
  signal(SIGTERM, SIG_IGN);
  dup2(STDERR_FILENO, STDOUT_FILENO); /* a plugin's printing must not spoil `--json -` */
  dup2(socket, WORKER_SOCKET);
  fcntl(WORKER_SOCKET, F_SETFD, 0);
  execl("/proc/self/exe", "headroom", command, NULL);
  _exit(EXIT_NO_VERDICT);
}

bool process_start(process *self, const char *command, diagnostic *error) {
  int sockets[2];
  if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, sockets) != 0) {
    return no_verdict(error, "cannot start a worker: %s", strerror(errno));
  }
  setenv("OPENBLAS_NUM_THREADS", "1", 1); /* the workers already share out the cores */
  const pid_t parent = getpid();
  const pid_t child = fork();
  if (child == 0) become_worker(command, sockets[1], parent);
  if (child < 0)
    diagnostic_set(error, EXIT_NO_VERDICT, "cannot start a worker: %s", strerror(errno));
  close(sockets[1]);
  if (child < 0) {
    close(sockets[0]);
    return false;
  }
  *self = (process){.pid = child, .socket = sockets[0]};
  return true;
}

/* Waits for the processes to end, until `seconds` have passed. */
static void reap(process *all, int count, double seconds) {
  const double end = clock_seconds() + seconds;
  for (process *one = all; one < all + count; one++) {
    while (one->pid) {
      if (waitpid(one->pid, &one->status, WNOHANG)) one->pid = 0;
      if (!one->pid || clock_seconds() >= end) break;
      usleep(1000);
    }
  }
}

void process_stop_all(process *all, int count, double patience_seconds) {
  for (process *one = all; one < all + count; one++) {
    if (one->pid) close(one->socket);
  }
  reap(all, count, patience_seconds);
  for (process *one = all; one < all + count; one++) {
    if (one->pid) kill(one->pid, SIGKILL);
  }
  /* One that is stuck inside the driver cannot be killed, and must not hold up the run. */
  reap(all, count, DYING_SECONDS);
  for (process *one = all; one < all + count; one++) {
    if (one->pid) one->status = SIGKILL;
    one->pid = 0;
  }
}

void process_stop(process *self, bool patient) {
  process_stop_all(self, 1, patient ? PROCESS_PATIENCE_SECONDS : 0);
}

void process_explain_end(const process *self, result_outcome *outcome) {
  const int status = self->status;
  if (WIFSIGNALED(status)) {
    outcome_set(outcome, STATUS_FAULT, FAULT_CRASH, "the worker died of signal %d (%s)%s",
                WTERMSIG(status), strsignal(WTERMSIG(status)),
                WTERMSIG(status) == SIGKILL ? "; the host may be out of memory" : "");
  } else {
    outcome_set(outcome, STATUS_FAULT, FAULT_CRASH, "the worker exited with status %d",
                WEXITSTATUS(status));
  }
}
