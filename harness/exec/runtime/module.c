#include "harness/exec/runtime/module.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

#include "harness/base/hash.h"
#include "harness/exec/cubin.h"
#include "harness/exec/fatbin.h"
#include "harness/exec/runtime/stream.h"

enum { ASSUMED_REGISTERS = 32, WRAPPER_LINKED = 2 };

/* What __cudaRegisterFatBinary is given. */
typedef struct {
  int magic, version;
  const void *fatbin;
  const void *const *parts; /* after separate compilation, the units' own fat binaries */
} fatbin_wrapper;

typedef struct variable {
  const void *shadow; /* the host variable that stands for it */
  void **managed;     /* or where host code looks for its address */
  const char *name;
  LIST_ENTRY(variable) link;
} variable;

struct module {
  const fatbin_wrapper *wrapper;
  sim_module *loaded;
  int ptx_cc;
  uint64_t code_hash;
  LIST_HEAD(, CUkern_st) kernels;
  LIST_HEAD(, variable) variables;
  LIST_ENTRY(module) link;
};

static LIST_HEAD(, module) modules;

static const char *file_of(const module *self) {
  Dl_info place;
  return dladdr(self->wrapper, &place) ? place.dli_fname : "the program";
}

/* A card refuses code for other architectures. A cubin that it would run, we cannot. */
static cudaError_t refuse_without_ptx(const module *self) {
  const int cc = runtime.limits.cc;
  char held[256] = "";
  size_t used = 0;
  bool has_ptx = false;
  bool runs = false;
  for (fatbin_image image = {0}; fatbin_next(self->wrapper->fatbin, &image) && used < 200;) {
    has_ptx |= image.is_ptx;
    runs |= fatbin_runs_on(&image, cc);
    used += snprintf(held + used, sizeof held - used, " %s_%d%.1s", image.is_ptx ? "compute" : "sm",
                     image.cc, &image.suffix);
  }
  if (self->wrapper->version == WRAPPER_LINKED) {
    return runtime_give_up(
        "%s was linked from relocatable device code, which leaves no PTX to "
        "simulate; build it without -rdc=true or -dc",
        file_of(self));
  }
  if (has_ptx && !runs) {
    return runtime_refuse(cudaErrorNoKernelImageForDevice,
                          "%s has no code for compute capability %d.%d, only%s", file_of(self),
                          cc / 10, cc % 10, held);
  }
  return runtime_give_up(
      "%s has no PTX for compute capability %d.%d, only%s. The simulator runs "
      "PTX: build with -arch=sm_%d, or add -gencode arch=compute_%d,code=compute_%d",
      file_of(self), cc / 10, cc % 10, held, cc, cc, cc);
}

/* nvcc wrote the PTX, so whatever the simulator makes of it is the simulator's shortcoming. */
static cudaError_t check_decoded(const module *self, sim_status status) {
  if (!status) return cudaSuccess;
  return runtime_give_up("%s: %s. Leave that kernel out, or run it on a GPU", file_of(self),
                         sim_message(runtime.context));
}

static cudaError_t load(module *self) {
  if (self->loaded) return cudaSuccess;
  fatbin_image image;
  if (!fatbin_choose(self->wrapper->fatbin, true, runtime.limits.cc, &image))
    return refuse_without_ptx(self);
  size_t bytes = 0;
  char *ptx = fatbin_unpack(&image, &bytes);
  if (!ptx) return runtime_give_up("%s: its embedded PTX cannot be unpacked", file_of(self));
  const sim_status status = sim_load_module(runtime.context, ptx, bytes, &self->loaded);
  self->code_hash = hash_bytes(0, ptx, bytes);
  free(ptx);
  self->ptx_cc = image.cc;
  return check_decoded(self, status);
}

static void count_registers(cudaKernel_t kernel) {
  const void *fatbin = kernel->home->wrapper->fatbin;
  fatbin_image image;
  const bool own = fatbin_choose(fatbin, false, runtime.limits.cc, &image);
  size_t bytes = 0;
  char *cubin = own || fatbin_choose(fatbin, false, kernel->ptx_cc, &image)
                    ? fatbin_unpack(&image, &bytes)
                    : NULL;
  const int registers = cubin ? cubin_registers(cubin, bytes, kernel->name) : 0;
  free(cubin);
  kernel->exact_registers = own && registers;
  kernel->registers = registers ?: ASSUMED_REGISTERS;
}

static cudaKernel_t look_up(const void *handle) {
  for (module *home = LIST_FIRST(&modules); home; home = LIST_NEXT(home, link)) {
    for (cudaKernel_t next = LIST_FIRST(&home->kernels); next; next = LIST_NEXT(next, link)) {
      if (next == handle || next->stub == handle) return next;
    }
  }
  return NULL;
}

cudaError_t module_find_kernel(const void *handle, cudaKernel_t *kernel) {
  cudaKernel_t found = *kernel = look_up(handle);
  if (!found) return cudaErrorInvalidDeviceFunction;
  if (found->function) return cudaSuccess;
  module *home = found->home;
  const cudaError_t error =
      load(home)
          ?: check_decoded(home, sim_find_function(runtime.context, home->loaded, found->name,
                                                   &found->function));
  found->ptx_cc = home->ptx_cc;
  found->code_hash = home->code_hash;
  if (!error) count_registers(found);
  return error;
}

static cudaError_t locate(module *home, const variable *named, void **pointer, size_t *bytes) {
  uint64_t address = 0;
  const cudaError_t error = load(home);
  if (error) return error;
  if (sim_find_variable(runtime.context, home->loaded, named->name, &address, bytes))
    return cudaErrorInvalidSymbol;
  *pointer = (void *)address;
  return cudaSuccess;
}

cudaError_t module_find_variable(const void *symbol, void **pointer, size_t *bytes) {
  for (module *home = LIST_FIRST(&modules); home && symbol; home = LIST_NEXT(home, link)) {
    for (variable *next = LIST_FIRST(&home->variables); next; next = LIST_NEXT(next, link)) {
      if (symbol == next->shadow || (next->managed && symbol == *next->managed))
        return locate(home, next, pointer, bytes);
    }
  }
  return cudaErrorInvalidSymbol;
}

void modules_reset_settings(void) {
  for (module *home = LIST_FIRST(&modules); home; home = LIST_NEXT(home, link)) {
    for (cudaKernel_t next = LIST_FIRST(&home->kernels); next; next = LIST_NEXT(next, link))
      next->settings = (kernel_settings){.carveout = cudaSharedmemCarveoutDefault};
  }
}

void modules_forget(void) {
  for (module *home = LIST_FIRST(&modules); home; home = LIST_NEXT(home, link)) {
    home->loaded = NULL;
    for (cudaKernel_t next = LIST_FIRST(&home->kernels); next; next = LIST_NEXT(next, link))
      next->function = NULL;
  }
}

/* Registration has no way to fail. */
static void *allocate(size_t bytes) { return calloc(1, bytes) ?: (abort(), NULL); }

module *__cudaRegisterFatBinary(const fatbin_wrapper *wrapper) {
  module *self = allocate(sizeof *self);
  self->wrapper = wrapper;
  runtime_lock();
  LIST_INSERT_HEAD(&modules, self, link);
  runtime_unlock();
  return self;
}

void __cudaRegisterFatBinaryEnd(module *self) { (void)self; }

/* These three take more arguments, which repeat what the PTX says. */
void __cudaRegisterFunction(module *self, const void *stub, const char *unused, const char *name) {
  (void)unused;
  cudaKernel_t kernel = allocate(sizeof *kernel);
  *kernel = (struct CUkern_st){stub, name, self, .settings.carveout = cudaSharedmemCarveoutDefault};
  runtime_lock();
  LIST_INSERT_HEAD(&self->kernels, kernel, link);
  runtime_unlock();
}

static void add_variable(module *self, variable described) {
  variable *added = allocate(sizeof *added);
  *added = described;
  runtime_lock();
  LIST_INSERT_HEAD(&self->variables, added, link);
  runtime_unlock();
}

void __cudaRegisterVar(module *self, const void *shadow, const char *unused, const char *name) {
  (void)unused;
  add_variable(self, (variable){.shadow = shadow, .name = name});
}

void __cudaRegisterManagedVar(module *self, void **pointer, const char *unused, const char *name) {
  (void)unused;
  add_variable(self, (variable){.shadow = pointer, .managed = pointer, .name = name});
}

static cudaError_t bind_managed(module *self) {
  cudaError_t error = cudaSuccess;
  size_t bytes = 0;
  for (variable *next = LIST_FIRST(&self->variables); next && !error;
       next = LIST_NEXT(next, link)) {
    if (next->managed) error = locate(self, next, next->managed, &bytes);
  }
  return error;
}

/* Host code calls it before it first touches a __managed__ variable. */
char __cudaInitModule(module *self) { return (char)!RUNTIME_CALL(bind_managed(self)); }

/* The simulator's copy stays until the context goes, as destructors may still use its variables. */
void __cudaUnregisterFatBinary(module *self) {
  runtime_lock();
  if (self->loaded) (void)stream_wait_for_all();
  LIST_REMOVE(self, link);
  for (cudaKernel_t kernel = LIST_FIRST(&self->kernels), next = NULL; kernel; kernel = next) {
    next = LIST_NEXT(kernel, link);
    free(kernel);
  }
  for (variable *old = LIST_FIRST(&self->variables), *next = NULL; old; old = next) {
    next = LIST_NEXT(old, link);
    free(old);
  }
  free(self);
  runtime_unlock();
}

cudaError_t cudaGetKernel(cudaKernel_t *kernel, const void *stub) {
  return RUNTIME_QUERY(look_up(stub) ? RUNTIME_ANSWER(kernel, look_up(stub))
                                     : cudaErrorInvalidDeviceFunction);
}

cudaError_t __cudaGetKernel(cudaKernel_t *kernel, const void *stub) {
  return cudaGetKernel(kernel, stub);
}

cudaError_t cudaGetSymbolAddress(void **pointer, const void *symbol) {
  size_t bytes = 0;
  return RUNTIME_CALL(runtime_require(pointer) ?: module_find_variable(symbol, pointer, &bytes));
}

cudaError_t cudaGetSymbolSize(size_t *bytes, const void *symbol) {
  void *pointer = NULL;
  return RUNTIME_CALL(runtime_require(bytes) ?: module_find_variable(symbol, &pointer, bytes));
}
