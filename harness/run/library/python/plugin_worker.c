/* Makes the calling Python a GPU's worker, for headroom_gpu/plugins/serving.py. */
#include "harness/run/python/interpreter.h"
#include "harness/run/workers/identity.h"
#include "harness/run/workers/protocol.h"
#include "kernels/common/launch_plan.h"

int hr_py_is_release(const char *release);
int hr_py_serve_as_worker(interpreter_host *host);

/* The command that starts a worker, and the package's library, may be installed apart. */
int hr_py_is_release(const char *release) {
  return strcmp(release, identity_of_this_build().text) == 0;
}

/* It stands in for the command's `main`, and returns an exit code. */
int hr_py_serve_as_worker(interpreter_host *host) {
  diagnostic error;
  launch_plan_catch_overflows();
  interpreter_set_host(host);
  if (worker_serve(&error)) return EXIT_PASS;
  fprintf(stderr, "headroom: %s\n", error.text);
  return (int)error.code;
}
