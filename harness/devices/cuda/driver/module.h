/* A module is a library in one context, and a function is a kernel in one context. The simulator
 * gets the module's PTX, and decodes a function, when it is first used. */
#ifndef HARNESS_DEVICES_CUDA_DRIVER_MODULE_H
#define HARNESS_DEVICES_CUDA_DRIVER_MODULE_H

#include "harness/devices/cuda/driver/library.h"

struct CUfunc_st {
  CUkernel kernel;
  CUmodule module;
  const char *name;
  kernel_settings settings;
  /* These are set once it is decoded. */
  const sim_function *code;
  int registers;
  bool exact_registers;
  LIST_ENTRY(CUfunc_st) link;
};

struct CUmod_st {
  CUlibrary library;
  bool owns_library; /* cuModuleLoad made it */
  sim_module *loaded;
  int ptx_cc;
  bool generated; /* a compiler wrote the PTX */
  uint64_t code_hash;
  LIST_HEAD(, CUfunc_st) functions;
  LIST_ENTRY(CUmod_st) link;
};

/* Loads an image into the active context alone. */
CUresult module_create(CUmodule *module, const void *image);
CUresult module_destroy(CUmodule module);
/* The library's module in the active context. */
CUresult module_of_library(CUmodule *module, CUlibrary library);
/* Waits for its kernels in every context, and frees it. The simulators keep their copies if
 * `keep_variables`, for destructors that still use those. */
void module_unload_library(CUlibrary library, bool keep_variables);

/* Checks the handle, and has the module loaded. */
CUresult module_check(CUmodule handle);
CUresult module_kernel(CUkernel *kernel, CUmodule module, const char *name);
CUresult module_function(CUfunction *function, CUmodule module, const char *name);
CUresult module_variable(CUdeviceptr *address, size_t *bytes, CUmodule module, const char *name);
/* Replaces a CUfunction or a CUkernel with the active context's function, decoded. */
CUresult module_resolve(CUfunction *function);
/* Gives a kernel's settings to its function in every context. */
void module_spread_settings(CUkernel kernel, kernel_settings settings);

void modules_detach(void);
void modules_free(CUcontext context);

#endif
