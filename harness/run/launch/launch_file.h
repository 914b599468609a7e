/* One launch of any PTX kernel, with its tensors and expected results. See docs/launch.md. */
#ifndef HARNESS_RUN_LAUNCH_LAUNCH_FILE_H
#define HARNESS_RUN_LAUNCH_LAUNCH_FILE_H

#include "harness/cases/tensor/safetensors.h"
#include "kernels/api/hr_launch.h"

typedef struct {
  const safetensors_entry *actual, *wanted;
  double atol, rtol;
} launch_expectation;

typedef struct {
  json_object *root; /* owns the strings */
  int cc;
  /* An argument that names a tensor still lacks its address. */
  hr_launch launch;
  const safetensors_entry *argument_tensors[HR_MAX_ARGUMENTS];
  uint64_t argument_offsets[HR_MAX_ARGUMENTS]; /* in bytes */
  bool *unwritten;                             /* by tensor */
  int expectation_count;
  launch_expectation *expectations;
  safetensors tensors;
  char *module_path;
  hr_image image;
  char not_understood[768]; /* a list of keys; the file gets no verdict unless it is empty */
} launch_file;

/* Fills a zeroed launch_file, which needs launch_file_free even after a failure. */
bool launch_file_read(const char *path, launch_file *self, diagnostic *error);
/* The step of that which reads `root`, once `tensors` is there. */
bool launch_file_interpret(launch_file *self, diagnostic *error);
void launch_file_free(launch_file *self);

#endif
