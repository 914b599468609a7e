/* Headroom as a library: link with -lheadroom. docs/library.md has an example.
 *
 * A handle holds the cases, devices, kernels and ops of one set of options, and shares none of them
 * with another. It serves one thread at a time. No call installs a signal handler or changes the
 * caller's environment, locale or floating-point mode.
 *
 * Start each struct from zero, with its `size` set. A member left at zero has its default. */
#ifndef HEADROOM_H
#define HEADROOM_H

#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct hr_handle hr_handle;

/* The command's exit codes. */
typedef enum { HR_EXIT_PASS, HR_EXIT_FINDING, HR_EXIT_BAD_INPUT, HR_EXIT_NO_VERDICT } hr_exit_code;

/* Why a call could not go on; empty where it reached its end. */
typedef struct {
  char text[1024];
} hr_error;

/* The command line's options of the same names. Lists end with NULL. hr_open copies what it needs.
 */
typedef struct {
  size_t size;
  const char *program;      /* the `headroom` command, which is started as workers */
  const char *const *cases; /* a suite, words such as "head_dim=64,128", or both */
  const char *model;
  int random;
  const char *devices;
  const char *const *plugins;
  const char *const *kernels;
  const char *witnesses;
  double tolerance;
  double reference_flops;
  int jobs;
  bool strict;
  const char *timing;
  double min_time, max_time, timeout;
  bool pedantic;
  int schedules;
  const char *const *suppress;
  const char *const *suppressions; /* files */
  bool training;
  const char *weights; /* such as "140GiB" */
} hr_options;

/* Where a call's results go. */
typedef struct {
  size_t size;
  /* Gets each row as a JSON object, which lasts until it returns. It may call hr_interrupt
   * only, and must return: no exception or longjmp may leave it. */
  void (*take_row)(const char *json, void *data);
  void *data;
  FILE *text;     /* gets what the command would print; the caller flushes and checks it */
  const char *db; /* stores the rows as a run */
  const char *label;
} hr_output;

/* Such as "0.1.0". */
const char *hr_version(void);

/* Loads the plugins and expands the cases. `*handle` is NULL unless this returns HR_EXIT_PASS. */
hr_exit_code hr_open(const hr_options *options, hr_handle **handle, hr_error *error);
void hr_close(hr_handle *handle);

/* What `plan`, `run` and `replay` do. `output` and `error` may be NULL. hr_run_cases runs kernels
 * in worker processes. hr_replay_files runs them in this one, and needs neither `cases` nor
 * `program`. */
hr_exit_code hr_plan_cases(hr_handle *handle, const hr_output *output, hr_error *error);
hr_exit_code hr_run_cases(hr_handle *handle, const hr_output *output, hr_error *error);
hr_exit_code hr_replay_files(hr_handle *handle, const char *const *files, const hr_output *output,
                             hr_error *error);

/* Ends the hr_run_cases in progress, or else the next one, with HR_EXIT_NO_VERDICT. Safe in a
 * signal handler, and from any thread. */
void hr_interrupt(hr_handle *handle);

#ifdef __cplusplus
}
#endif

#endif
