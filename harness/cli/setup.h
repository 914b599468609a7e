/* What the commands that give result rows share: their options, and the handle that those name. */
#ifndef HARNESS_CLI_SETUP_H
#define HARNESS_CLI_SETUP_H

#include "harness/cli/command.h"
#include "harness/run/commands/handle.h"

extern struct poptOption setup_device_options[]; /* --device, --jobs, --json, --junit, --strict */
extern struct poptOption setup_device_option[];
extern struct poptOption setup_plugin_option[];
extern struct poptOption setup_jobs_option[];
extern struct poptOption setup_weights_option[];
extern struct poptOption setup_output_options[]; /* --json, --junit */
extern struct poptOption setup_kernel_options[]; /* --kernel, --plugin, and how they are judged */
extern struct poptOption setup_timing_options[]; /* --timing, --min-time, --max-time, --timeout */
extern struct poptOption setup_case_options[];   /* --model, --training, --random */

/* --jobs, or all the cores that may be used. */
bool setup_jobs(int *jobs, diagnostic *error);
/* Resolves --device and the other options. With no GPU, `auto` is `fallback_ccs` (ended by 0). */
bool setup_without_cases(hr_handle *self, const int *fallback_ccs, diagnostic *error);
/* The same, after reading [SUITE] [axis=value ...]. Needs handle_free even after a failure. */
bool setup_from_arguments(hr_handle *self, const char *const *arguments, diagnostic *error);
/* From now on, SIGINT and SIGTERM stop the handle's workers, and the command keeps what is done. */
void setup_catch_signals(hr_handle *self);

/* For a command that runs cases: names the timing and tolerance options that cannot matter. */
void setup_note_unused_options(const hr_handle *self);

/* NULL without --junit. */
const char *setup_junit_path(void);
bool setup_is_strict(void);

#endif
