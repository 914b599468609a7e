/* Loading code, as a module of one context or a library of all, and finding things in it. */
#include "harness/devices/cuda/driver/module.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "harness/devices/cuda/driver/calls/jit_options.h"
#include "harness/devices/cuda/driver/images/fatbin.h"

/* The caller frees the image, also after an error. */
static CUresult read_image(const char *path, char **image) {
  enum { PADDING = 64 }; /* ends PTX, and holds the header of a fat binary that is cut short */
  if (!path) return CUDA_ERROR_INVALID_VALUE;
  FILE *file = fopen(path, "rbe");
  if (!file) return driver_refuse(CUDA_ERROR_FILE_NOT_FOUND, "%s: %s", path, strerror(errno));
  struct stat about;
  const size_t room = fstat(fileno(file), &about) == 0 ? about.st_size : 0;
  *image = calloc(1, room + PADDING);
  const size_t bytes = *image ? fread(*image, 1, room, file) : 0;
  fclose(file);
  if (!*image) return CUDA_ERROR_OUT_OF_MEMORY;
  return fatbin_bytes(*image) <= bytes
             ? CUDA_SUCCESS
             : driver_refuse(CUDA_ERROR_INVALID_IMAGE, "%s is cut short", path);
}

static CUresult load_library(CUlibrary *library, const void *image, jit_options jit) {
  return jit_check_options(jit) ?: jit_write_logs(jit, library_create(library, image, true));
}

static unsigned count_kernels(CUmodule module) {
  int count = 0;
  while (sim_kernel_name(module->loaded, count)) count++;
  return count;
}

static CUresult list_functions(CUfunction *functions, unsigned room, CUmodule module) {
  CUresult error = driver_require(functions);
  for (int i = 0; !error && (unsigned)i < room && sim_kernel_name(module->loaded, i); i++)
    error = module_function(&functions[i], module, sim_kernel_name(module->loaded, i));
  return error;
}

static CUresult list_kernels(CUkernel *kernels, unsigned room, CUmodule module) {
  CUresult error = driver_require(kernels);
  for (int i = 0; !error && (unsigned)i < room && sim_kernel_name(module->loaded, i); i++)
    error = module_kernel(&kernels[i], module, sim_kernel_name(module->loaded, i));
  return error;
}

static CUresult open_library(CUmodule *module, CUlibrary library) {
  return library_check_handle(library) ?: module_of_library(module, library);
}

static CUresult unload_library(CUlibrary library) {
  if (driver.in_callback) return CUDA_ERROR_NOT_PERMITTED;
  module_unload_library(library, false);
  return CUDA_SUCCESS;
}

CUresult cuModuleLoadData(CUmodule *module, const void *image) {
  return DRIVER_CALL(module_create(module, image));
}

CUresult cuModuleLoadFatBinary(CUmodule *module, const void *image) {
  return DRIVER_CALL(module_create(module, image));
}

CUresult cuModuleLoadDataEx(CUmodule *module, const void *image, unsigned count,
                            CUjit_option *options, void **values) {
  const jit_options jit = {count, options, values};
  return DRIVER_CALL(jit_check_options(jit) ?: jit_write_logs(jit, module_create(module, image)));
}

CUresult cuModuleLoad(CUmodule *module, const char *path) {
  char *image = NULL;
  const CUresult error = DRIVER_CALL(read_image(path, &image) ?: module_create(module, image));
  free(image);
  return error;
}

CUresult cuModuleUnload(CUmodule module) { return DRIVER_CALL(module_destroy(module)); }

CUresult cuModuleGetFunction(CUfunction *function, CUmodule module, const char *name) {
  return DRIVER_CALL(module_check(module) ?: module_function(function, module, name));
}

CUresult cuModuleGetGlobal(CUdeviceptr *address, size_t *bytes, CUmodule module, const char *name) {
  return DRIVER_CALL(module_check(module) ?: module_variable(address, bytes, module, name));
}

CUresult cuModuleGetFunctionCount(unsigned *count, CUmodule module) {
  return DRIVER_CALL(module_check(module) ?: DRIVER_ANSWER(count, count_kernels(module)));
}

CUresult cuModuleEnumerateFunctions(CUfunction *functions, unsigned room, CUmodule module) {
  return DRIVER_CALL(module_check(module) ?: list_functions(functions, room, module));
}

CUresult cuModuleGetLoadingMode(CUmoduleLoadingMode *mode) {
  return DRIVER_QUERY(DRIVER_ANSWER(mode, CU_MODULE_LAZY_LOADING));
}

CUresult cuLibraryLoadData(CUlibrary *library, const void *image, CUjit_option *options,
                           void **values, unsigned count, CUlibraryOption *hints,
                           void **hint_values, unsigned hint_count) {
  return DRIVER_QUERY(driver_require(!hint_count || (hints && hint_values))
                          ?: load_library(library, image, (jit_options){count, options, values}));
}

CUresult cuLibraryLoadFromFile(CUlibrary *library, const char *path, CUjit_option *options,
                               void **values, unsigned count, CUlibraryOption *hints,
                               void **hint_values, unsigned hint_count) {
  char *image = NULL;
  const CUresult error =
      DRIVER_QUERY(read_image(path, &image)
                       ?: cuLibraryLoadData(library, image, options, values, count, hints,
                                            hint_values, hint_count));
  free(image);
  return error;
}

CUresult cuLibraryUnload(CUlibrary library) {
  return DRIVER_QUERY(library_check_handle(library) ?: unload_library(library));
}

CUresult cuLibraryGetKernel(CUkernel *kernel, CUlibrary library, const char *name) {
  CUmodule module = NULL;
  return DRIVER_QUERY(context_use_any() ?: open_library(&module, library) ?: module_kernel(kernel, module, name));
}

CUresult cuLibraryGetKernelCount(unsigned *count, CUlibrary library) {
  CUmodule module = NULL;
  return DRIVER_QUERY(context_use_any() ?: open_library(&module, library) ?: DRIVER_ANSWER(count, count_kernels(module)));
}

CUresult cuLibraryEnumerateKernels(CUkernel *kernels, unsigned room, CUlibrary library) {
  CUmodule module = NULL;
  return DRIVER_QUERY(context_use_any() ?: open_library(&module, library) ?: list_kernels(kernels, room, module));
}

CUresult cuLibraryGetModule(CUmodule *module, CUlibrary library) {
  return DRIVER_CALL(driver_require(module) ?: open_library(module, library));
}

CUresult cuLibraryGetGlobal(CUdeviceptr *address, size_t *bytes, CUlibrary library,
                            const char *name) {
  CUmodule module = NULL;
  return DRIVER_CALL(open_library(&module, library)
                         ?: module_variable(address, bytes, module, name));
}

CUresult cuLibraryGetManaged(CUdeviceptr *address, size_t *bytes, CUlibrary library,
                             const char *name) {
  CUdeviceptr found = 0;
  return DRIVER_CALL(cuLibraryGetGlobal(&found, bytes, library, name)
                         ?: sim_is_device_address(found) ? CUDA_ERROR_NOT_FOUND
                                                         : DRIVER_OFFER(address, found));
}
