/* How cases are run. Plain data, so that a worker gets it whole. */
#ifndef HARNESS_RUN_OPTIONS_H
#define HARNESS_RUN_OPTIONS_H

#include "harness/devices/backends/catalog.h"
#include "harness/devices/backends/simulation.h"
#include "harness/devices/timing/timing.h"
#include "harness/run/registry.h"

enum { RUN_MAX_PLUGINS = 8, RUN_MAX_PATH = 1024 };

typedef struct {
  char program[512];   /* how reproducers start, already quoted */
  char kernels[4096];  /* the value of --kernel */
  char witnesses[512]; /* and of --witness */
  int plugin_count;
  char plugins[RUN_MAX_PLUGINS][RUN_MAX_PATH];
  uint64_t plugin_stamps[RUN_MAX_PLUGINS]; /* of the files as the parent loaded them */
  double plugin_tolerance;                 /* a factor; built-in kernels always get 1 */
  double reference_flops;                  /* 0 for the default */
  double timeout_seconds;                  /* for importing Python plugins */
  python_catalog python;
  timing_options timing;
  simulation_options simulation;
  int threads;    /* for each simulated device */
  bool simulated; /* all of this process's devices are */
} run_options;

/* The most float64 work that one kernel's output gets on a GPU. */
double run_options_reference_flops(const run_options *self);

/* Fills a registry with the built-in kernels and the plugins', and checks the kernels' names.
 * Sets the plugins' stamps, or if they are set refuses a file that has changed. Likewise the Python
 * catalog, for which it needs `devices`. The caller frees the registry's `python`. */
bool run_options_load_kernels(run_options *self, const device_list *devices, registry *kernels,
                              diagnostic *error);

/* Writes the command that repeats one result. `words` are the command and its case, quoted. */
void run_options_reproducer(const run_options *self, const char *words, bool from_plugin,
                            result *row);

#endif
