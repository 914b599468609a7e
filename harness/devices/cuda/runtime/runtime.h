/* The CUDA runtime API, as a layer over the driver's. It adds what NVIDIA's adds: a context that
 * the program need not make, each thread's last error, and kernels and variables that are named by
 * their host addresses. The two APIs share their handles, and number their errors alike. */
#ifndef HARNESS_DEVICES_CUDA_RUNTIME_RUNTIME_H
#define HARNESS_DEVICES_CUDA_RUNTIME_RUNTIME_H

#include <cuda_runtime_api.h>

#include "harness/devices/cuda/driver/driver.h"

/* The body of an API call, whose error becomes the thread's last. A query needs no working
 * context, and so still succeeds after a fault. */
#define RUNTIME_CALL(body) runtime_leave(runtime_enter(__func__, NEEDS_WORKING_CONTEXT) ?: (body))
#define RUNTIME_QUERY(body) runtime_leave(runtime_enter(__func__, NEEDS_INIT) ?: (body))

CUresult runtime_enter(const char *call, driver_needs needs);
cudaError_t runtime_leave(CUresult error);
/* Makes the device's primary context the thread's current one. */
CUresult runtime_select_device(CUdevice device);
void runtime_clear_last_error(void);
/* <<<>>> returns nothing, so a program that never asks would pass with a kernel that never ran. */
void runtime_watch_for_refusal(CUresult error);

/* The kernel, loaded, of a host function or a cudaKernel_t. */
CUresult runtime_find_kernel(const void *handle, CUfunction *function);
/* The reverse: the host function, or with none the kernel itself. */
void *runtime_name_kernel(CUfunction function);
CUresult runtime_find_variable(const void *symbol, CUdeviceptr *address, size_t *bytes);
/* A copy's end in a variable. `outward` is the one direction, apart from those that fit any
 * pointer, that the call allows. */
CUresult runtime_locate_in_symbol(const void *symbol, size_t offset, size_t bytes,
                                  enum cudaMemcpyKind kind, enum cudaMemcpyKind outward,
                                  void **pointer);
/* Undoes cudaFuncSetAttribute. */
void runtime_reset_kernels(void);

#endif
