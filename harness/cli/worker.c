#include "harness/cli/command.h"
#include "harness/run/workers/protocol.h"

static struct poptOption options[] = {POPT_TABLEEND};

static exit_code serve(const char *const *arguments, diagnostic *error) {
  (void)arguments;
  return worker_serve(error) ? EXIT_PASS : error->code;
}

const command worker_command = {
    .name = "worker",
    .usage = "",
    .example = "run suites/smoke.yaml",
    .options = options,
    .run = serve,
};
