/* A problem as JSON, from what its op declares, for a Python function to take by name. */
#ifndef HARNESS_RUN_PYTHON_REQUEST_H
#define HARNESS_RUN_PYTHON_REQUEST_H

#include "harness/devices/backends/simulation.h"
#include "harness/run/check/device_buffers.h"

/* It has the axes, and the tensors' shapes. */
json_object *request_of_problem(const char *ask, int kernel_index, const workload *load);
/* Adds where the buffers lie on a GPU, or else which parts of them follow the request. */
void request_add_buffers(json_object *request, const device_buffers *buffers, bool by_address);
void request_add_simulation(json_object *request, const simulation_options *options, int schedule,
                            int threads);

#endif
