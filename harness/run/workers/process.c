#include "harness/run/workers/process.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "harness/base/clock.h"
#include "harness/run/workers/protocol.h"

enum { DYING_SECONDS = 3, UNKNOWN_STATUS = -1 };

/* The caller's environment, after a setting that takes precedence. Free only the list. */
static char **worker_environment(void) {
  size_t count = 0;
  while (environ && environ[count]) count++;
  char **list = calloc(count + 2, sizeof *list);
  if (!list) return NULL;
  list[0] = "OPENBLAS_NUM_THREADS=1"; /* the workers already share out the cores */
  if (count) memcpy(list + 1, environ, count * sizeof *list);
  return list;
}

/* Returns 0 or an errno. */
static int spawn(pid_t *child, const char *program, const char *const *argv, int socket,
                 const int *inherited) {
  char **environment = worker_environment();
  if (!environment) return ENOMEM;
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  if (fcntl(STDERR_FILENO, F_GETFD) < 0)
    posix_spawn_file_actions_addopen(&files, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
  /* A plugin's printing must not spoil `--json -`. */
  posix_spawn_file_actions_adddup2(&files, STDERR_FILENO, STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&files, socket, WORKER_SOCKET);
  for (int i = 0; inherited && WORKER_TRACE + i < WORKER_FIRST_FREE; i++)
    posix_spawn_file_actions_adddup2(&files, inherited[i], WORKER_TRACE + i);
  /* Ctrl-C reaches the whole group, and must not look like a kernel's crash. */
  sigset_t blocked;
  sigemptyset(&blocked);
  sigaddset(&blocked, SIGINT);
  sigaddset(&blocked, SIGTERM);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigmask(&attributes, &blocked);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
  const int failure =
      posix_spawnp(child, program, &files, &attributes, (char *const *)argv, environment);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&files);
  free(environment);
  return failure;
}

bool process_start(process *self, const char *program, const char *command, diagnostic *error) {
  return process_start_program(self, program, (const char *[]){"headroom", command, NULL}, NULL,
                               error);
}

bool process_start_program(process *self, const char *program, const char *const *argv,
                           const int *inherited, diagnostic *error) {
  int sockets[2];
  if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, sockets) != 0) {
    return no_verdict(error, "cannot start a worker: %s", strerror(errno));
  }
  /* Where the caller has closed a standard stream, a socket takes its number and its output. */
  for (int *end = sockets; end < sockets + 2; end++) {
    const int first = *end;
    *end = fcntl(first, F_DUPFD_CLOEXEC, WORKER_FIRST_FREE);
    close(first);
  }
  pid_t child = 0;
  const int failure = sockets[0] < 0 ? EMFILE : spawn(&child, program, argv, sockets[1], inherited);
  close(sockets[1]);
  if (failure) {
    close(sockets[0]);
    return no_verdict(error, "cannot start %s as a worker: %s", program, strerror(failure));
  }
  *self = (process){.pid = child, .socket = sockets[0]};
  return true;
}

bool process_receive_first(void *packet, size_t bytes) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  /* The parent, which made the socket, may have died before that call. */
  struct ucred maker = {0};
  getsockopt(WORKER_SOCKET, SOL_SOCKET, SO_PEERCRED, &maker, &(socklen_t){sizeof maker});
  return getppid() == maker.pid && packet_receive(WORKER_SOCKET, packet, bytes);
}

/* Waits for the processes to end, until `seconds` have passed. */
static void reap(process *all, int count, double seconds) {
  const double end = clock_seconds() + seconds;
  for (process *one = all; one < all + count; one++) {
    while (one->pid) {
      const pid_t ended = waitpid(one->pid, &one->status, WNOHANG);
      if (ended < 0) one->status = UNKNOWN_STATUS;
      if (ended) one->pid = 0;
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

bool socket_await(int socket, double seconds) {
  const double end = clock_seconds() + seconds;
  while (socket >= 0 && clock_seconds() < end) {
    if (poll(&(struct pollfd){.fd = socket, .events = POLLIN}, 1, 100) > 0) return true;
  }
  return false;
}

void process_explain_end(const process *self, result_outcome *outcome) {
  const int status = self->status;
  if (status == UNKNOWN_STATUS) {
    outcome_set(outcome, STATUS_FAULT, FAULT_CRASH,
                "the worker died; with SIGCHLD ignored, the cause is lost");
  } else if (WIFSIGNALED(status)) {
    outcome_set(outcome, STATUS_FAULT, FAULT_CRASH, "the worker died of signal %d (%s)%s",
                WTERMSIG(status), strsignal(WTERMSIG(status)),
                WTERMSIG(status) == SIGKILL ? "; the host may be out of memory" : "");
  } else {
    outcome_set(outcome, STATUS_FAULT, FAULT_CRASH, "the worker exited with status %d",
                WEXITSTATUS(status));
  }
}
