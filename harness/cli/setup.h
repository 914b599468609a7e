/* What the commands that give result rows share: their options, and the devices, kernels, cases and
 * outputs that those name. */
#ifndef HARNESS_CLI_SETUP_H
#define HARNESS_CLI_SETUP_H

#include "harness/cli/command.h"
#include "harness/result/output/sink.h"
#include "harness/run/workers/pool.h"

extern struct poptOption setup_device_options[]; /* --device, --jobs, --json, --junit, --strict */
extern struct poptOption setup_device_option[];
extern struct poptOption setup_plugin_option[];
extern struct poptOption setup_jobs_option[];
extern struct poptOption setup_output_options[]; /* --json, --junit */
extern struct poptOption setup_kernel_options[]; /* --kernel, --plugin, and how they are judged */
extern struct poptOption setup_timing_options[]; /* --timing, --min-time, --max-time, --timeout */
extern struct poptOption setup_case_options[];   /* --model, --random */

typedef struct {
  char name[128]; /* the suite's */
  case_list cases;
  device_list devices;
  run_options options;
  registry kernels;
  bool kernel_ran[REGISTRY_MAX_KERNELS];
  pool pool; /* points to the members above, and lacks only `deliver` */
} setup;

/* --jobs, or all the cores that may be used. */
bool setup_jobs(int *jobs, diagnostic *error);
/* Resolves --device and the other options. With no GPU, `auto` is `fallback_ccs` (ended by 0). */
bool setup_without_cases(setup *self, const int *fallback_ccs, diagnostic *error);
/* The same, after reading [SUITE] [axis=value ...]. Needs setup_free even after a failure. */
bool setup_from_arguments(setup *self, const char *const *arguments, diagnostic *error);
void setup_free(setup *self);

/* For a command that runs cases: names the timing and tolerance options that cannot matter. */
void setup_note_unused_options(const setup *self);
/* Given every row, the second names the kernels that --kernel or --plugin asked for in vain. */
void setup_count_row(setup *self, const result *row);
void setup_note_unused_kernels(const setup *self);
/* Other kernels' passes say nothing of a plugin that ran no case, so it gets no verdict. */
void setup_report_unused_plugins(const setup *self, sink *out);

/* NULL without --junit. */
const char *setup_junit_path(void);

/* `name` is the JUnit suite's, and may be empty. */
sink *setup_open_sink(const char *name, sink_style style, diagnostic *error);

#endif
