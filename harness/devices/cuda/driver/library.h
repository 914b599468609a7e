/* Libraries: the code that a program gives, and its kernels, apart from any context. */
#ifndef HARNESS_DEVICES_CUDA_DRIVER_LIBRARY_H
#define HARNESS_DEVICES_CUDA_DRIVER_LIBRARY_H

#include "harness/devices/cuda/driver/driver.h"

/* What cuFuncSetAttribute changes. */
typedef struct {
  bool has_shared_limit;
  int shared_limit, carveout;
  uint32_t cluster[3];
  bool large_clusters;
} kernel_settings;

#define KERNEL_DEFAULTS ((kernel_settings){.carveout = CU_SHAREDMEM_CARVEOUT_DEFAULT})

struct CUkern_st {
  CUlibrary library;
  kernel_settings settings; /* what its function in each context starts with */
  void *record;             /* the owner's */
  LIST_ENTRY(CUkern_st) link;
  char name[];
};

struct CUlib_st {
  const char *origin; /* for reports */
  const void *fatbin; /* it has this or `ptx` */
  const char *ptx;
  const void *const *units; /* the fat binaries that -rdc code was linked from, up to a NULL */
  char *left_out;           /* names one of those that has no PTX for the device, and the remedy */
  void *owned;
  LIST_HEAD(, CUkern_st) kernels;
  LIST_ENTRY(CUlib_st) link;
};

/* Takes PTX, a fat binary or nvcc's wrapper of one. Without `copy`, that must outlive the library.
 */
CUresult library_create(CUlibrary *library, const void *image, bool copy);
/* No context may still have a module of it. */
void library_free(CUlibrary library);
CUresult library_check_handle(CUlibrary handle);
CUresult library_check_kernel(CUkernel handle);
/* Adds the kernel if it is new, whether or not the code has it. NULL without memory. */
CUkernel library_kernel(CUlibrary library, const char *name);

/* The PTX that the active device would run, for the caller to free. */
CUresult library_ptx(CUlibrary library, char **ptx, size_t *bytes);
/* A thread's registers, which are exact if they come from the cubin that this device would run. */
int library_registers(CUkernel kernel, int ptx_cc, bool *exact);

#endif
