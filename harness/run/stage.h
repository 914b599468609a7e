/* A workload's buffers on a device, and the checks that a kernel kept within them. */
#ifndef HARNESS_RUN_STAGE_H
#define HARNESS_RUN_STAGE_H

#include "harness/device/device.h"
#include "harness/ops/workload.h"

typedef struct {
  device *device;
  const workload *load;
  uint64_t guard_bytes; /* on each side; the simulator needs none */
  int count;            /* the workload's buffers, and then the workspace */
  hr_address *bases;
  uint64_t *sizes;
  hr_tensor *views; /* the workload's tensors, on the device */
} stage;

/* Each returns false with the cause in the device's `failure`. stage_close is needed either way. */

bool stage_open(stage *self, device *on, const workload *load, uint64_t workspace_bytes);
/* Uploads the inputs, with `zeros` in place of the floating-point ones, and poisons the outputs. */
bool stage_set_inputs(const stage *self, bool zeros);
/* Uploads again the inputs that a kernel overwrites. */
bool stage_restore_in_place(const stage *self);
/* Only queues the work, and spares what is also an input. */
bool stage_poison_outputs(const stage *self);
/* Waits, and downloads the outputs. */
bool stage_download(const stage *self);
/* Waits, and finds whether the outputs are still as they were downloaded. */
bool stage_compare_outputs(const stage *self, bool *same);
/* After either of those: checks that nothing but the outputs has changed. */
bool stage_check(const stage *self);
void stage_close(stage *self);

static inline hr_address stage_workspace(const stage *self) {
  return self->bases[self->load->buffer_count];
}

#endif
