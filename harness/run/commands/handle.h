/* The cases, devices and kernels that a set of options names. The command line and the library's
 * entry points both work through one. */
#ifndef HARNESS_RUN_COMMANDS_HANDLE_H
#define HARNESS_RUN_COMMANDS_HANDLE_H

#include "harness/run/commands/model_work.h"
#include "harness/run/library/headroom.h"
#include "harness/run/workers/pool.h"

struct hr_handle {
  char name[128]; /* the suite's */
  case_list cases;
  model_work *model; /* NULL without --model */
  device_list devices;
  diagnostic no_gpu; /* why `auto` is the simulator, if it is */
  run_options options;
  bool strict;
  registry kernels;
  int launchless_passes[REGISTRY_MAX_KERNELS]; /* of Python functions */
  bool kernel_ran[REGISTRY_MAX_KERNELS];
  char program[RUN_MAX_PATH];
  atomic_int interruption;
  pool pool; /* points to the members above, and lacks only `deliver` */
};

/* `given` cores, or for 0 all that may be used. */
bool handle_jobs(int given, int *jobs, diagnostic *error);

/* These two fill a zeroed handle, which needs handle_free even after a failure. With no GPU, `auto`
 * is `fallback_ccs` (ended by 0), or the suite's architectures. */
bool handle_open_without_cases(hr_handle *self, const hr_options *given, const int *fallback_ccs,
                               diagnostic *error);
bool handle_open(hr_handle *self, const hr_options *given, diagnostic *error);
void handle_free(hr_handle *self);

#endif
