/* Code that the program loads as it runs. */
#include "harness/devices/cuda/runtime/runtime.h"

cudaError_t cudaLibraryLoadData(cudaLibrary_t *library, const void *image,
                                enum cudaJitOption *options, void **values, unsigned count,
                                enum cudaLibraryOption *hints, void **hint_values,
                                unsigned hint_count) {
  return RUNTIME_CALL(cuLibraryLoadData(library, image, (CUjit_option *)options, values, count,
                                        (CUlibraryOption *)hints, hint_values, hint_count));
}

cudaError_t cudaLibraryLoadFromFile(cudaLibrary_t *library, const char *path,
                                    enum cudaJitOption *options, void **values, unsigned count,
                                    enum cudaLibraryOption *hints, void **hint_values,
                                    unsigned hint_count) {
  return RUNTIME_CALL(cuLibraryLoadFromFile(library, path, (CUjit_option *)options, values, count,
                                            (CUlibraryOption *)hints, hint_values, hint_count));
}

cudaError_t cudaLibraryUnload(cudaLibrary_t library) {
  return RUNTIME_CALL(cuLibraryUnload(library));
}

cudaError_t cudaLibraryGetKernel(cudaKernel_t *kernel, cudaLibrary_t library, const char *name) {
  return RUNTIME_CALL(cuLibraryGetKernel(kernel, library, name));
}

cudaError_t cudaLibraryGetKernelCount(unsigned *count, cudaLibrary_t library) {
  return RUNTIME_CALL(cuLibraryGetKernelCount(count, library));
}

cudaError_t cudaLibraryEnumerateKernels(cudaKernel_t *kernels, unsigned room,
                                        cudaLibrary_t library) {
  return RUNTIME_CALL(cuLibraryEnumerateKernels(kernels, room, library));
}

cudaError_t cudaLibraryGetGlobal(void **pointer, size_t *bytes, cudaLibrary_t library,
                                 const char *name) {
  return RUNTIME_CALL(cuLibraryGetGlobal((CUdeviceptr *)pointer, bytes, library, name));
}

cudaError_t cudaLibraryGetManaged(void **pointer, size_t *bytes, cudaLibrary_t library,
                                  const char *name) {
  return RUNTIME_CALL(cuLibraryGetManaged((CUdeviceptr *)pointer, bytes, library, name));
}
