#include "harness/cli/command.h"
#include "harness/run/workers/identity.h"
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

static exit_code identify(const char *const *arguments, diagnostic *error) {
  (void)arguments;
  return identity_serve(error) ? EXIT_PASS : error->code;
}

const command identify_command = {
    .name = "identify",
    .usage = "",
    .example = "--version",
    .options = options,
    .run = identify,
};
