/* A progress bar on standard error, drawn only where that is a terminal. */
#ifndef HARNESS_RESULT_OUTPUT_PROGRESS_H
#define HARNESS_RESULT_OUTPUT_PROGRESS_H

#include <stdbool.h>
#include <stdint.h>

typedef struct {
  bool visible;
  int64_t total, done, failed;
  double started, drawn;
} progress;

progress progress_begin(int64_t total);
void progress_step(progress *self, int failed, const char *name);
void progress_end(const progress *self);

#endif
