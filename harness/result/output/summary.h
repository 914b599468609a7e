/* Counts results, and gives them in a few lines and as an exit code. */
#ifndef HARNESS_RESULT_OUTPUT_SUMMARY_H
#define HARNESS_RESULT_OUTPUT_SUMMARY_H

#include <stdio.h>

#include "harness/base/diagnostic.h"
#include "harness/result/result.h"

enum { SUMMARY_MAX_KERNELS = 64, SUMMARY_MAX_DEVICES = 80, SUMMARY_MAX_REASONS = 8 };

typedef struct {
  char name[104];
  double worst_error;
  struct {
    int passed, ran;
  } on[SUMMARY_MAX_DEVICES];
} summary_kernel;

/* A zeroed one is empty. What is past a limit still reaches `counts`. */
typedef struct {
  int64_t counts[STATUS_COUNT];
  bool any_simulated;
  int device_count, kernel_count, reason_count;
  char devices[SUMMARY_MAX_DEVICES][16];
  summary_kernel kernels[SUMMARY_MAX_KERNELS];
  struct {
    result_outcome outcome;
    int64_t count;
  } reasons[SUMMARY_MAX_REASONS];
} summary;

void summary_add(summary *self, const result *row);

/* Passes by kernel and device, and then why cases were refused. */
void summary_print_table(const summary *self, FILE *out);
void summary_print_totals(const summary *self, FILE *out);

exit_code summary_exit_code(const summary *self, bool strict);

#endif
