/* Finding the driver's calls by name and version. */
#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "harness/devices/cuda/driver/images/advice.h"
#include "harness/devices/cuda/driver/owner.h"
#include "harness/devices/cuda/exec/libraries/symbols.h"
#include "harness/devices/cuda/runtime/runtime.h"

#undef cuGetProcAddress

/* A call's symbol has no suffix in its first version, then _v2, _v3 and so on. */
static CUdriverProcAddressQueryResult find_call(const char *name, int version, bool per_thread,
                                                void **call) {
  int known = 0;
  int reached = 0;
  for (const symbol_version *next = symbol_versions; next->name; next++) {
    if (strcmp(next->name, name) != 0) continue;
    known++;
    reached += next->since <= version;
  }
  *call = NULL;
  if (known && !reached) return CU_GET_PROC_ADDRESS_VERSION_NOT_SUFFICIENT;
  static const char *const twins[] = {"_ptsz", "_ptds", ""};
  for (int i = per_thread ? 0 : 2; known && !*call && i < 3; i++) {
    char symbol[128];
    if (reached > 1) {
      snprintf(symbol, sizeof symbol, "%s_v%d%s", name, reached, twins[i]);
    } else {
      snprintf(symbol, sizeof symbol, "%s%s", name, twins[i]);
    }
    *call = dlsym(RTLD_DEFAULT, symbol);
  }
  return *call ? CU_GET_PROC_ADDRESS_SUCCESS : CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND;
}

CUresult cuGetProcAddress_v2(const char *name, void **call, int version, cuuint64_t flags,
                             CUdriverProcAddressQueryResult *status) {
  if (!name || !call || flags > CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM)
    return CUDA_ERROR_INVALID_VALUE;
  const CUdriverProcAddressQueryResult found =
      find_call(name, version, flags == CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM, call);
  return DRIVER_OFFER(status, found);
}

CUresult cuGetProcAddress(const char *name, void **call, int version, cuuint64_t flags) {
  return cuGetProcAddress_v2(name, call, version, flags, NULL)
             ?: *call ? CUDA_SUCCESS
                      : CUDA_ERROR_NOT_FOUND;
}

cudaError_t cudaGetDriverEntryPointByVersion(const char *name, void **call, unsigned version,
                                             unsigned long long flags,
                                             enum cudaDriverEntryPointQueryResult *status) {
  if (!flags && driver_per_thread_call) flags = cudaEnablePerThreadDefaultStream;
  return RUNTIME_QUERY(cuGetProcAddress_v2(name, call, (int)version, flags,
                                           (CUdriverProcAddressQueryResult *)status));
}

cudaError_t cudaGetDriverEntryPoint(const char *name, void **call, unsigned long long flags,
                                    enum cudaDriverEntryPointQueryResult *status) {
  return cudaGetDriverEntryPointByVersion(name, call, CUDART_VERSION, flags, status);
}

/* Only NVIDIA's own code asks for these private tables, so the caller is a copy of the real
 * runtime: a static one, or one within a library. */
static CUresult refuse_real_runtime(const void *caller) {
  Dl_info place;
  const char *file = dladdr(caller, &place) ? place.dli_fname : "the program";
  const char *name = basename(file);
  /* NVRTC asks only for the driver's cache of compiled code, and does without it. */
  if (strncmp(name, "libnvrtc", 8) == 0) return CUDA_ERROR_NOT_SUPPORTED;
  const bool is_nvidias =
      strstr(name, ".so.") && (strncmp(name, "libcu", 5) == 0 || strncmp(name, "libnccl", 7) == 0);
  if (!is_nvidias) {
    const driver_device *device = owner.device(0);
    /* The program's own name is only what it was started as. */
    const char *path = strcmp(file, program_invocation_name) == 0 ? "/proc/self/exe" : file;
    return driver_give_up("%s has %s", file,
                          advice_for_static_runtime(path, device ? device->limits.cc : 0).text);
  }
  return driver_give_up(
      "%s%s is called, and NVIDIA's libraries are not simulated; compute that "
      "part on the host or with a kernel of your own, or use a GPU",
      name, strstr(name, "cublas") ? " (cuBLAS)" : "");
}

CUresult cuGetExportTable(const void **table, const CUuuid *id) {
  (void)table;
  (void)id;
  return DRIVER_ENTRY(NEEDS_NOTHING, refuse_real_runtime(__builtin_return_address(0)));
}
