/* The kernels and variables that nvcc's generated code registers, one library a translation unit.
 */
#include <stdlib.h>

#include "harness/devices/cuda/driver/module.h"
#include "harness/devices/cuda/runtime/runtime.h"

typedef struct symbol {
  const void *shadow; /* the host function or variable that stands for it */
  CUkernel kernel;    /* NULL for a variable */
  void **managed;     /* where host code looks for a managed variable's address */
  const char *name;
  LIST_ENTRY(symbol) link;
} symbol;

typedef struct unit {
  CUlibrary library;
  LIST_HEAD(, symbol) symbols;
  LIST_ENTRY(unit) link;
} unit;

static LIST_HEAD(, unit) units;

static CUkernel kernel_of(const void *handle) {
  for (unit *home = LIST_FIRST(&units); home; home = LIST_NEXT(home, link)) {
    for (symbol *next = LIST_FIRST(&home->symbols); next; next = LIST_NEXT(next, link)) {
      if (next->kernel && (next->shadow == handle || next->kernel == handle)) return next->kernel;
    }
  }
  return NULL;
}

CUresult runtime_find_kernel(const void *handle, CUfunction *function) {
  *function = (CUfunction)kernel_of(handle) ?: (CUfunction)handle;
  const CUresult error = module_resolve(function);
  return error == CUDA_ERROR_INVALID_HANDLE ? (CUresult)cudaErrorInvalidDeviceFunction : error;
}

void *runtime_name_kernel(CUfunction function) {
  for (unit *home = LIST_FIRST(&units); home; home = LIST_NEXT(home, link)) {
    for (symbol *next = LIST_FIRST(&home->symbols); next; next = LIST_NEXT(next, link)) {
      if (next->kernel == function->kernel) return (void *)next->shadow;
    }
  }
  return function->kernel;
}

static CUresult locate(const unit *home, const symbol *named, CUdeviceptr *address, size_t *bytes) {
  const CUresult error = cuLibraryGetGlobal(address, bytes, home->library, named->name);
  return error == CUDA_ERROR_NOT_FOUND ? (CUresult)cudaErrorInvalidSymbol : error;
}

CUresult runtime_find_variable(const void *shadow, CUdeviceptr *address, size_t *bytes) {
  for (unit *home = LIST_FIRST(&units); home && shadow; home = LIST_NEXT(home, link)) {
    for (symbol *next = LIST_FIRST(&home->symbols); next; next = LIST_NEXT(next, link)) {
      if (!next->kernel && (shadow == next->shadow || (next->managed && shadow == *next->managed)))
        return locate(home, next, address, bytes);
    }
  }
  return (CUresult)cudaErrorInvalidSymbol;
}

void runtime_reset_kernels(void) {
  for (unit *home = LIST_FIRST(&units); home; home = LIST_NEXT(home, link)) {
    for (symbol *next = LIST_FIRST(&home->symbols); next; next = LIST_NEXT(next, link)) {
      if (next->kernel) module_spread_settings(next->kernel, KERNEL_DEFAULTS);
    }
  }
}

/* Registration has no way to fail. */
static void *needed(void *memory) { return memory ?: (abort(), NULL); }

unit *__cudaRegisterFatBinary(const void *wrapper) {
  unit *self = needed(calloc(1, sizeof *self));
  driver_lock();
  if (library_create(&self->library, wrapper, false)) abort();
  LIST_INSERT_HEAD(&units, self, link);
  driver_unlock();
  return self;
}

void __cudaRegisterFatBinaryEnd(unit *self) { (void)self; }

static void add_symbol(unit *self, symbol described, bool is_kernel) {
  symbol *added = needed(malloc(sizeof *added));
  *added = described;
  driver_lock();
  if (is_kernel) added->kernel = needed(library_kernel(self->library, added->name));
  LIST_INSERT_HEAD(&self->symbols, added, link);
  driver_unlock();
}

/* These three take more arguments, which repeat what the PTX says. */
void __cudaRegisterFunction(unit *self, const void *stub, const char *unused, const char *name) {
  (void)unused;
  add_symbol(self, (symbol){.shadow = stub, .name = name}, true);
}

void __cudaRegisterVar(unit *self, const void *shadow, const char *unused, const char *name) {
  (void)unused;
  add_symbol(self, (symbol){.shadow = shadow, .name = name}, false);
}

void __cudaRegisterManagedVar(unit *self, void **pointer, const char *unused, const char *name) {
  (void)unused;
  add_symbol(self, (symbol){.shadow = pointer, .managed = pointer, .name = name}, false);
}

static CUresult bind_managed(unit *self) {
  for (symbol *next = LIST_FIRST(&self->symbols); next; next = LIST_NEXT(next, link)) {
    if (!next->managed) continue;
    CUdeviceptr address = 0;
    const CUresult error = locate(self, next, &address, NULL);
    if (error) return error;
    *next->managed = (void *)address;
  }
  return CUDA_SUCCESS;
}

/* Host code calls it before it first touches a __managed__ variable. */
char __cudaInitModule(unit *self) { return (char)!RUNTIME_CALL(bind_managed(self)); }

void __cudaUnregisterFatBinary(unit *self) {
  driver_lock();
  module_unload_library(self->library, true);
  LIST_REMOVE(self, link);
  for (symbol *old = LIST_FIRST(&self->symbols), *next = NULL; old; old = next) {
    next = LIST_NEXT(old, link);
    free(old);
  }
  free(self);
  driver_unlock();
}

cudaError_t cudaGetKernel(cudaKernel_t *kernel, const void *stub) {
  return RUNTIME_QUERY(kernel_of(stub) ? DRIVER_ANSWER(kernel, kernel_of(stub))
                                       : (CUresult)cudaErrorInvalidDeviceFunction);
}

cudaError_t __cudaGetKernel(cudaKernel_t *kernel, const void *stub) {
  return cudaGetKernel(kernel, stub);
}

cudaError_t cudaGetFuncBySymbol(cudaFunction_t *function, const void *stub) {
  return RUNTIME_CALL(driver_require(function) ?: runtime_find_kernel(stub, function));
}

cudaError_t cudaGetSymbolAddress(void **pointer, const void *shadow) {
  CUdeviceptr address = 0;
  return RUNTIME_CALL(runtime_find_variable(shadow, &address, NULL)
                          ?: DRIVER_ANSWER(pointer, (void *)address));
}

cudaError_t cudaGetSymbolSize(size_t *bytes, const void *shadow) {
  return RUNTIME_CALL(driver_require(bytes) ?: runtime_find_variable(shadow, NULL, bytes));
}
