#include "harness/run/python/server.h"

#include <stdlib.h>
#include <sys/wait.h>

#include "harness/base/text.h"
#include "harness/run/python/trace.h"
#include "harness/run/workers/identity.h"
#include "harness/run/workers/protocol.h"

enum { EXIT_NO_PACKAGE = 97 /* as in `bootstrap` */, STARTING_SECONDS = 600 };

/* Unlike `python -m`, it lets nothing in the current folder hide a package. */
static const char bootstrap[] =
    "import importlib.util, sys\n"
    "sys.path[:] = filter(None, sys.path)\n"
    "if not importlib.util.find_spec('headroom_gpu'): sys.exit(97)\n"
    "from headroom_gpu.plugins.serving import main\n"
    "main()";

static const char advice[] = "HEADROOM_PYTHON names the Python for plugins";

static const char *python_program(void) {
  const char *given = getenv("HEADROOM_PYTHON");
  return given && *given ? given : "python3";
}

static bool start_python(process *child, const char *role, const int *inherited,
                         diagnostic *error) {
  const identity release = identity_of_this_build();
  const char *const argv[] = {python_program(), "-c", bootstrap, role, release.text, NULL};
  if (process_start_program(child, argv[0], argv, inherited, error)) return true;
  TEXT_APPEND(error->text, ". %s", advice);
  return false;
}

bool python_server_start_worker(process *worker, const int *inherited, diagnostic *error) {
  return start_python(worker, "worker", inherited, error);
}

bool python_server_start(python_server *self, diagnostic *error) {
  *self = (python_server){.trace = trace_create()};
  return start_python(&self->process, "server", NULL, error);
}

python_server python_server_inherited(void) {
  return (python_server){.process.socket = WORKER_PYTHON_SERVER, .trace = WORKER_TRACE};
}

void python_server_stop(python_server *self) {
  process_stop(&self->process, false);
  close(self->trace);
}

static void send_descriptors(int socket, const int descriptors[static 3]) {
  union {
    struct cmsghdr header;
    char bytes[CMSG_SPACE(3 * sizeof(int))];
  } control = {.bytes = {0}};
  control.header = (struct cmsghdr){
      .cmsg_len = CMSG_LEN(3 * sizeof(int)), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
  memcpy(CMSG_DATA(&control.header), descriptors, 3 * sizeof(int));
  const struct msghdr message = {.msg_iov = &(struct iovec){"", 1},
                                 .msg_iovlen = 1,
                                 .msg_control = &control,
                                 .msg_controllen = sizeof control};
  (void)TEMP_FAILURE_RETRY(sendmsg(socket, &message, MSG_NOSIGNAL)); /* no answer shows a failure */
}

static void explain_silence(python_server *self, result_outcome *failure) {
  result_outcome end = {.reason = "it has ended"};
  if (self->process.pid) {
    process_stop(&self->process, true);
    self->process.socket = -1;
    process_explain_end(&self->process, &end);
  }
  const int status = self->process.status;
  if (WIFEXITED(status) && WEXITSTATUS(status) == EXIT_NO_PACKAGE) {
    outcome_set(failure, STATUS_UNCHECKED, FAULT_NONE,
                "%s needs the package headroom-gpu; install it with pip. %s", python_program(),
                advice);
  } else {
    outcome_set(failure, STATUS_UNCHECKED, FAULT_NONE, "%s did not start: %s. %s", python_program(),
                end.reason, advice);
  }
}

bool python_server_fork(python_server *self, int *socket, int *lifeline, result_outcome *failure) {
  int requests[2] = {-1, -1};
  int watch[2] = {-1, -1};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, requests) == 0 &&
      socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, watch) == 0) {
    send_descriptors(self->process.socket, (int[]){requests[1], self->trace, watch[1]});
  }
  close(requests[1]);
  close(watch[1]);
  *socket = requests[0];
  *lifeline = watch[0];
  if (socket_await(*lifeline, STARTING_SECONDS) && packet_receive(*lifeline, &(char){0}, 1))
    return true;
  close(*socket);
  close(*lifeline);
  explain_silence(self, failure);
  return false;
}
