/* A workload's buffers on a device, and the checks that a kernel kept within them. */
#ifndef HARNESS_RUN_CHECK_DEVICE_BUFFERS_H
#define HARNESS_RUN_CHECK_DEVICE_BUFFERS_H

#include "harness/cases/ops/workload.h"
#include "harness/devices/backends/device.h"

typedef struct {
  device *device;
  const workload *load;
  uint64_t guard_bytes; /* on each side; the simulator needs none */
  int count;            /* the workload's buffers, and then the workspace */
  hr_address *bases;
  uint64_t *sizes;
  hr_tensor *views; /* the workload's tensors, on the device */
  hr_address saved; /* the touched parts of the inputs that a kernel overwrites, end to end */
} device_buffers;

/* Each returns false with the cause in the device's `failure`. device_buffers_close is needed
 * either way. */

bool device_buffers_open(device_buffers *self, device *on, const workload *load,
                         uint64_t workspace_bytes);
/* Uploads the inputs, with `zeros` in place of the floating-point ones, and poisons the outputs. */
bool device_buffers_set_inputs(const device_buffers *self, bool zeros);
/* Uploads again the inputs that a kernel overwrites. */
bool device_buffers_restore_in_place(const device_buffers *self);
/* On a GPU: restores them, and keeps a copy on the device. */
bool device_buffers_save_in_place(device_buffers *self);
/* Restores them from that copy. It only queues the work, so the stream may be held. */
bool device_buffers_queue_saved(const device_buffers *self);
/* Only queues the work, and spares what is also an input. */
bool device_buffers_poison_outputs(const device_buffers *self);
/* Waits, and downloads the outputs. */
bool device_buffers_download(const device_buffers *self);
/* Waits, and finds whether the outputs are still as they were downloaded. */
bool device_buffers_compare_outputs(const device_buffers *self, bool *same);
/* After either of those: checks that nothing but the outputs has changed. */
bool device_buffers_check(const device_buffers *self);
void device_buffers_close(device_buffers *self);

static inline hr_address device_buffers_workspace(const device_buffers *self) {
  return self->bases[self->load->buffer_count];
}

#endif
