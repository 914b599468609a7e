/* One case on one device: a row for each kernel that supports it, or one row that says why none
 * does. */
#ifndef HARNESS_RUN_CHECK_CASE_RUNNER_H
#define HARNESS_RUN_CHECK_CASE_RUNNER_H

#include "harness/run/check/kernel_check.h"

typedef enum {
  DETOUR_LOAD,    /* cuBLAS or Python is being loaded */
  DETOUR_WITNESS, /* the row's witness is running */
  DETOUR_END,     /* with no row */
} case_runner_detour;

typedef struct {
  const run_options *options;
  const registry *kernels;
  const device_info *device;
  int64_t position;
  bool gpu_only;
  int first_kernel;  /* how many of the supporting kernels have had their turn already */
  const char *words; /* the command and case for reproducers; NULL means `run` and the key */

  /* `begin`, if given, gets each row before its kernel runs. `answer` is NULL where none ran. */
  void (*begin)(const result *row, void *data);
  void (*finish)(const result *row, const kernel *ran, const verdict *answer, void *data);
  /* If given, is told before work that is not a kernel's own. Should that never end, `row` is the
   * one to report. */
  void (*detour)(case_runner_detour kind, const result *row, void *data);
  void *data;
} case_runner;

/* A row that has the case, the device and a reproducer, and no kernel yet. */
void case_runner_start_row(const case_runner *self, const test_case *spec, result *row);

/* Launches nothing. */
void case_runner_plan(const case_runner *self, const test_case *spec);

/* `whole` has only its `spec` set, or else is loaded from a file; the caller frees it. Opens the
 * session if it is closed, and stops early once its device is poisoned. */
void case_runner_run(const case_runner *self, workload *whole, device_session *on);

#endif
