/* The kernels and variables that nvcc's generated code registers, one module a translation unit.
 * A module is loaded into the simulator when something in it is first used. */
#ifndef HARNESS_EXEC_RUNTIME_MODULE_H
#define HARNESS_EXEC_RUNTIME_MODULE_H

#include <sys/queue.h>

#include "harness/exec/runtime/runtime.h"

typedef struct module module;

/* What cudaFuncSetAttribute changes. */
typedef struct {
  bool has_shared_limit;
  int shared_limit, carveout;
  uint32_t cluster[3];
  bool large_clusters;
} kernel_settings;

struct CUkern_st {
  const void *stub; /* the host function that stands for it */
  const char *name;
  module *home;
  kernel_settings settings;
  /* The rest is set once it is loaded. */
  const sim_function *function;
  int ptx_cc;
  uint64_t code_hash; /* of its module's PTX */
  int registers;
  bool exact_registers; /* they are from the cubin that this device would run */
  void *record;         /* the owner's */
  LIST_ENTRY(CUkern_st) link;
};

/* Takes a host function or a cudaKernel_t, and loads the kernel. */
cudaError_t module_find_kernel(const void *handle, cudaKernel_t *kernel);
cudaError_t module_find_variable(const void *symbol, void **pointer, size_t *bytes);
void modules_reset_settings(void);
void modules_forget(void);

#endif
