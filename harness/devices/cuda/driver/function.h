/* A loaded kernel's limits on this device. */
#ifndef HARNESS_DEVICES_CUDA_DRIVER_FUNCTION_H
#define HARNESS_DEVICES_CUDA_DRIVER_FUNCTION_H

#include "harness/devices/cuda/driver/module.h"
#include "harness/result/footprint.h"

enum { FUNCTION_DEFAULT_SHARED_BYTES = 48 << 10 };

/* The most dynamic shared memory that a launch may ask for, as its attribute stands. */
size_t function_shared_limit(CUfunction kernel);
/* The most threads in a block that its registers allow. */
int function_threads_by_registers(CUfunction kernel);
int function_cluster_limit(CUfunction kernel);
/* The cluster that its source or its attributes fix, or zeros. */
void function_required_cluster(CUfunction kernel, uint32_t cluster[3]);
/* How many of its blocks one multiprocessor holds. */
int function_occupancy(CUfunction kernel, int threads, size_t dynamic_shared_bytes);
/* The most dynamic shared memory with which a multiprocessor still holds that many blocks. */
size_t function_available_shared(CUfunction kernel, int blocks, int threads);
CUresult function_attribute(int *value, CUfunction_attribute attribute, CUfunction kernel);
CUresult function_set_attribute(CUfunction kernel, CUfunction_attribute attribute, int value);
/* Its registers are known only from a cubin that this device would run, and its spills never. */
footprint function_footprint(CUfunction kernel, const sim_launch_config *launch);

#endif
