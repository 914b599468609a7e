#include "harness/devices/cuda/exec/supervisor.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "harness/base/file.h"
#include "harness/base/text.h"
#include "harness/devices/backends/simulated.h"
#include "harness/devices/cuda/exec/memory_file.h"

enum {
  LOADER_FAILED = 127,
  MAX_PROGRAM_BYTES = 1 << 30,
  MAX_KERNELS = 1 << 16,
  MAX_LINES = 1 << 21
};
enum { CHILD_POLLS = 200, CHILD_POLL_US = 10000 };

typedef struct {
  memory_file runtime, driver, unversioned_driver, shared;
  exec_session *session;
  size_t session_bytes;
} handover;

static void describe(exec_session *session, const supervision *request) {
  session->limits = request->device->limits;
  session->config = simulated_config(&session->limits, request->threads);
  simulation_configure(request->options, request->schedule, &session->config);
  memcpy(session->suppressions, request->options->suppressions, sizeof session->suppressions);
  session->hashes_results = request->options->schedules > 1;
  fstat(STDERR_FILENO, &session->error_stream);
}

static bool prepare(handover *self, const supervision *request, diagnostic *error) {
  if (!memory_file_create(&self->runtime, embedded_program_runtime, embedded_program_runtime_end,
                          error) ||
      !memory_file_create(&self->driver, embedded_driver, embedded_driver_end, error) ||
      !memory_file_create(&self->unversioned_driver, embedded_unversioned_driver,
                          embedded_unversioned_driver_end, error) ||
      !memory_file_create(&self->shared, self, self, error)) {
    return false;
  }
  /* The records take memory only as they are used. */
  const int kernels = request->records_kernels ? MAX_KERNELS : 0;
  const int lines = *request->options->lines_path ? MAX_LINES : 0;
  self->session_bytes =
      sizeof(exec_session) + kernels * sizeof(exec_kernel) + lines * sizeof(exec_line);
  if (ftruncate(self->shared.descriptor, (off_t)self->session_bytes) != 0)
    return out_of_memory(error);
  void *mapped = mmap(NULL, self->session_bytes, PROT_READ | PROT_WRITE, MAP_SHARED,
                      self->shared.descriptor, 0);
  if (mapped == MAP_FAILED) return out_of_memory(error);
  self->session = mapped;
  self->session->kernel_capacity = kernels;
  self->session->line_capacity = lines;
  describe(self->session, request);
  return true;
}

static void add_to_list(const char *variable, const char *item) {
  const char *before = getenv(variable);
  char *list = NULL;
  if (asprintf(&list, "%s%s%s", before ?: "", before && *before ? ":" : "", item) >= 0)
    setenv(variable, list, 1);
}

/* A preloaded library answers to its soname, whatever the RPATH and whatever is installed. */
static _Noreturn void become_program(const handover *self, const supervision *request,
                                     pid_t parent) {
  const char *const *argv = request->argv;
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (getppid() != parent) _exit(EXIT_NO_VERDICT);
  signal(SIGXFSZ, SIG_DFL);
  if (request->stdout_is_taken) dup2(STDERR_FILENO, STDOUT_FILENO);
  add_to_list("LD_PRELOAD", self->runtime.path);
  add_to_list("LD_PRELOAD", self->driver.path);
  add_to_list("LD_PRELOAD", self->unversioned_driver.path);
  add_to_list("ASAN_OPTIONS", "verify_asan_link_order=0"); /* it minds not being loaded first */
  setenv(EXEC_SESSION_VARIABLE, self->shared.path, 1);
  execvp(argv[0], (char *const *)argv);
  self->session->start_error = errno;
  _exit(LOADER_FAILED);
}

/* Where cuBLAS is installed, the runtime refuses its first call. Elsewhere the loader gives up. */
static bool names_cublas(const char *program) {
  static const char library[] = "libcublas";
  file_contents file;
  diagnostic unused;
  if (!file_read(program, MAX_PROGRAM_BYTES, &file, &unused)) return false;
  const bool found = memmem(file.data, file.bytes, library, sizeof library - 1) != NULL;
  free(file.data);
  return found;
}

static bool judge(const exec_session *session, const char *program, int code, diagnostic *error) {
  if (session->has_unseen_report) fputs(session->unseen_report, stderr);
  if (session->start_error) {
    const bool is_here = !strchr(program, '/') && access(program, X_OK) == 0;
    return bad_input(error, "cannot run %s: %s%s", program, strerror(session->start_error),
                     is_here ? "; put ./ before a program in this folder" : "");
  }
  if (session->faulted) {
    diagnostic_set(error, EXIT_FINDING, "%s has a fault on the simulated %d.%d device", program,
                   session->limits.cc / 10, session->limits.cc % 10);
    return false;
  }
  if (session->unchecked) return no_verdict(error, "%s could not be checked to its end", program);
  if (code == LOADER_FAILED && names_cublas(program)) {
    return no_verdict(error,
                      "%s needs cuBLAS, and NVIDIA's libraries are not simulated; compute "
                      "that part on the host or with a kernel of your own, or use a GPU",
                      program);
  }
  return code || !session->unfinished ||
         no_verdict(error,
                    "%s ended abruptly with kernels still queued, which never ran; "
                    "synchronize before _exit or exec",
                    program);
}

/* One that has just been killed gets a moment to end. */
static bool children_have_ended(const handover *self) {
  for (int i = 0; i < CHILD_POLLS; i++) {
    if (flock(self->shared.descriptor, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK) return true;
    usleep(CHILD_POLL_US);
  }
  return false;
}

static int run(const handover *self, const supervision *request, diagnostic *error) {
  const char *const *argv = request->argv;
  const pid_t parent = getpid();
  const pid_t child = fork();
  if (child == 0) become_program(self, request, parent);
  int status = 0;
  if (child < 0 || TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) < 0) {
    diagnostic_set(error, EXIT_NO_VERDICT, "cannot start %s: %s", argv[0], strerror(errno));
    return error->code;
  }
  if (WIFSIGNALED(status)) {
    fprintf(stderr, "headroom: %s died of signal %d (%s)\n", argv[0], WTERMSIG(status),
            strsignal(WTERMSIG(status)));
  }
  const int code = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
  const bool ended = children_have_ended(self);
  const bool stands =
      judge(self->session, argv[0], code, error) &&
      (ended || code ||
       no_verdict(error, "%s left a process that still uses the device; wait for it", argv[0]));
  if (!self->session->start_error)
    request->review(self->session, code, stands ? NULL : error, request->data);
  return stands ? code : (int)error->code;
}

int supervise_program(const supervision *request, diagnostic *error) {
  handover self = {0};
  const int code = prepare(&self, request, error) ? run(&self, request, error) : (int)error->code;
  if (self.session) munmap(self.session, self.session_bytes);
  memory_file_close(&self.runtime);
  memory_file_close(&self.driver);
  memory_file_close(&self.unversioned_driver);
  memory_file_close(&self.shared);
  return code;
}
