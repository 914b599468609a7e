/* Runs an unmodified CUDA program with the simulator in place of the runtime. */
#ifndef HARNESS_DEVICES_CUDA_EXEC_SUPERVISOR_H
#define HARNESS_DEVICES_CUDA_EXEC_SUPERVISOR_H

#include "harness/devices/backends/device.h"
#include "harness/devices/backends/simulation.h"
#include "harness/devices/cuda/exec/session.h"

typedef struct {
  const char *const *argv;
  const device_info *device; /* a simulated one */
  int threads;
  bool stdout_is_taken; /* the program's output goes to standard error */
  const simulation_options *options;
  int schedule;
  bool records_kernels;
  /* Called once a program that started has ended. `verdict` is Headroom's own, or NULL. */
  void (*review)(const exec_session *session, int code, const diagnostic *verdict, void *data);
  void *data;
} supervision;

/* Returns the program's exit code, or 128 plus the signal that ended it. If Headroom has a verdict
 * of its own, returns that instead and sets `error`. */
int supervise_program(const supervision *request, diagnostic *error);

#endif
