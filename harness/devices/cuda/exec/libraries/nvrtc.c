#include "harness/devices/cuda/exec/libraries/nvrtc.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

#include "harness/devices/cuda/driver/driver.h"

enum { NVRTC_SUCCESS = 0, NVRTC_ERROR_INTERNAL_ERROR = 11 };

typedef struct compiled {
  char *cubin, *ptx;
  size_t cubin_bytes;
  struct compiled *next;
} compiled;

static compiled *programs;

/* Copies one of a program's results, by NVRTC's two calls for it. */
static char *take(void *nvrtc, const char *size_call, const char *data_call, void *program,
                  size_t *bytes) {
  int (*get_size)(void *, size_t *) = dlsym(nvrtc, size_call);
  int (*get_data)(void *, char *) = dlsym(nvrtc, data_call);
  char *data = get_size(program, bytes) == NVRTC_SUCCESS ? calloc(1, *bytes + 1) : NULL;
  if (data && get_data(program, data) == NVRTC_SUCCESS) return data;
  free(data);
  return NULL;
}

static void remember(void *nvrtc, void *program) {
  compiled *added = calloc(1, sizeof *added);
  if (!added) return;
  size_t ptx_bytes = 0;
  added->cubin = take(nvrtc, "nvrtcGetCUBINSize", "nvrtcGetCUBIN", program, &added->cubin_bytes);
  added->ptx = take(nvrtc, "nvrtcGetPTXSize", "nvrtcGetPTX", program, &ptx_bytes);
  driver_lock();
  added->next = programs;
  programs = added;
  driver_unlock();
}

int nvrtcGetCUBIN(void *program, char *cubin) {
  void *nvrtc = dlopen("libnvrtc.so.13", RTLD_LAZY | RTLD_NOLOAD);
  if (!nvrtc) return NVRTC_ERROR_INTERNAL_ERROR;
  int (*real)(void *, char *) = dlsym(nvrtc, __func__);
  const int status = real(program, cubin);
  if (status == NVRTC_SUCCESS) remember(nvrtc, program);
  dlclose(nvrtc);
  return status;
}

/* The image's size is not known, so nothing past its first difference may be read. */
static bool is_cubin_of(const compiled *program, const char *image) {
  size_t same = 0;
  while (same < program->cubin_bytes && image[same] == program->cubin[same]) same++;
  return same && same == program->cubin_bytes;
}

CUresult nvrtc_find_ptx(const void *image, char **ptx) {
  for (const compiled *next = programs; next; next = next->next) {
    if (!next->cubin || !next->ptx || !*next->ptx || !is_cubin_of(next, image)) continue;
    *ptx = strdup(next->ptx);
    return *ptx ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
  }
  return CUDA_SUCCESS;
}
