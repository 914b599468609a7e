/* A loaded kernel's limits on this device. */
#ifndef HARNESS_EXEC_RUNTIME_FUNCTION_H
#define HARNESS_EXEC_RUNTIME_FUNCTION_H

#include "harness/exec/runtime/module.h"
#include "harness/result/footprint.h"

enum { FUNCTION_DEFAULT_SHARED_BYTES = 48 << 10 };

/* The most dynamic shared memory that a launch may ask for, as its attribute stands. */
size_t function_shared_limit(cudaKernel_t kernel);
/* The most threads in a block that its registers allow. */
int function_threads_by_registers(cudaKernel_t kernel);
int function_cluster_limit(cudaKernel_t kernel);
/* The cluster that its source or its attributes fix, or zeros. */
void function_required_cluster(cudaKernel_t kernel, uint32_t cluster[3]);
/* How many of its blocks one multiprocessor holds. */
int function_occupancy(cudaKernel_t kernel, int threads, size_t dynamic_shared_bytes);
/* Its registers are known only from a cubin that this device would run, and its spills never. */
footprint function_footprint(cudaKernel_t kernel, const sim_launch_config *launch);

#endif
