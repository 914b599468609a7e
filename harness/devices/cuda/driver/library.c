#include "harness/devices/cuda/driver/library.h"

#include <dlfcn.h>
#include <elf.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "harness/devices/cuda/driver/images/advice.h"
#include "harness/devices/cuda/driver/images/cubin.h"
#include "harness/devices/cuda/driver/images/fatbin.h"
#include "harness/devices/cuda/driver/images/units.h"
#include "harness/devices/cuda/driver/owner.h"

enum { ASSUMED_REGISTERS = 32, WRAPPER_LINKED = 2 };

/* What nvcc puts round a translation unit's fat binary. */
typedef struct {
  char magic[4];
  int version;
  const void *fatbin;
  const void *const *units; /* of WRAPPER_LINKED */
} fatbin_wrapper;

static LIST_HEAD(, CUlib_st) libraries;

/* The image may be a shorter string than the magic. */
static bool starts_with(const void *image, const char *magic) {
  return strncmp(image, magic, strlen(magic)) == 0;
}

static CUresult take_image(CUlibrary self, const void *image, bool copy) {
  if (starts_with(image, "\xb1\x43\x62\x46")) {
    const fatbin_wrapper *wrapper = image;
    if (wrapper->version == WRAPPER_LINKED) self->units = wrapper->units;
    image = wrapper->fatbin;
  }
  if (starts_with(image, ELFMAG)) {
    return driver_give_up(
        "%s is given a cubin, and the simulator runs PTX; load the PTX, or a "
        "fat binary that has it",
        driver.call);
  }
  const size_t fat_bytes = fatbin_bytes(image);
  if (!fat_bytes && copy && !strstr(image, ".version"))
    return driver_refuse(CUDA_ERROR_INVALID_IMAGE, "%s: the image is neither PTX nor a fat binary",
                         driver.call);
  if (copy) {
    const size_t bytes = fat_bytes ?: strlen(image) + 1;
    self->owned = malloc(bytes);
    if (!self->owned) return CUDA_ERROR_OUT_OF_MEMORY;
    image = memcpy(self->owned, image, bytes);
  }
  if (fat_bytes || !copy) {
    self->fatbin = image;
  } else {
    self->ptx = image;
  }
  return CUDA_SUCCESS;
}

CUresult library_create(CUlibrary *library, const void *image, bool copy) {
  if (!library || !image) return CUDA_ERROR_INVALID_VALUE;
  CUlibrary self = calloc(1, sizeof *self);
  if (!self) return CUDA_ERROR_OUT_OF_MEMORY;
  Dl_info place;
  self->origin = !copy && dladdr(image, &place) ? place.dli_fname : "the loaded image";
  char *ptx = NULL;
  const CUresult error = OWNER_ASK(loading, image, &ptx)
                             ?: ptx ? CUDA_SUCCESS
                                    : take_image(self, image, copy);
  if (error) {
    free(self);
    return error;
  }
  if (ptx) self->ptx = self->owned = ptx;
  LIST_INSERT_HEAD(&libraries, self, link);
  *library = self;
  return CUDA_SUCCESS;
}

void library_free(CUlibrary library) {
  for (CUkernel kernel = LIST_FIRST(&library->kernels), next = NULL; kernel; kernel = next) {
    next = LIST_NEXT(kernel, link);
    free(kernel);
  }
  LIST_REMOVE(library, link);
  free(library->owned);
  free(library->left_out);
  free(library);
}

CUresult library_check_handle(CUlibrary handle) {
  CUlibrary library = LIST_FIRST(&libraries);
  while (library && library != handle) library = LIST_NEXT(library, link);
  return library ? CUDA_SUCCESS : CUDA_ERROR_INVALID_HANDLE;
}

CUresult library_check_kernel(CUkernel handle) {
  for (CUlibrary library = LIST_FIRST(&libraries); library; library = LIST_NEXT(library, link)) {
    for (CUkernel next = LIST_FIRST(&library->kernels); next; next = LIST_NEXT(next, link)) {
      if (next == handle) return CUDA_SUCCESS;
    }
  }
  return CUDA_ERROR_INVALID_HANDLE;
}

CUkernel library_kernel(CUlibrary library, const char *name) {
  CUkernel kernel = LIST_FIRST(&library->kernels);
  while (kernel && strcmp(kernel->name, name) != 0) kernel = LIST_NEXT(kernel, link);
  if (kernel) return kernel;
  kernel = malloc(sizeof *kernel + strlen(name) + 1);
  if (!kernel) return NULL;
  *kernel = (struct CUkern_st){library, KERNEL_DEFAULTS, .record = NULL};
  memcpy(kernel->name, name, strlen(name) + 1);
  LIST_INSERT_HEAD(&library->kernels, kernel, link);
  return kernel;
}

/* A card refuses code for other architectures. A cubin that it would run, we cannot. */
static CUresult refuse_without_ptx(CUlibrary self, const void *fatbin) {
  const int cc = active->limits->cc;
  bool has_ptx = false;
  bool runs = false;
  for (fatbin_image image = {0}; fatbin_next(fatbin, &image);) {
    has_ptx |= image.kind == FATBIN_PTX;
    runs |= fatbin_runs_on(&image, cc);
  }
  if (has_ptx && !runs) {
    return driver_refuse(CUDA_ERROR_NO_BINARY_FOR_GPU,
                         "%s has no code for compute capability %d.%d, only%s", self->origin,
                         cc / 10, cc % 10, fatbin_list(fatbin).text);
  }
  return driver_give_up("%s has %s", self->origin, advice_for_missing_ptx(fatbin, cc).text);
}

static CUresult refuse_damaged(CUlibrary self) {
  return driver_give_up("%s: its embedded PTX cannot be unpacked", self->origin);
}

static bool describe_left_out(CUlibrary self, const void *fatbin) {
  fatbin_image image = {0};
  int length = 0;
  const char *sources = fatbin_next(fatbin, &image) ? fatbin_sources(&image, &length) : "";
  return asprintf(&self->left_out, "%s%.*s has %s", length ? "" : "an object file", length, sources,
                  advice_for_missing_ptx(fatbin, active->limits->cc).text) >= 0;
}

/* nvlink keeps only machine code, but the units that it linked are in the program too. One with
 * no PTX matters only if something of it is used. */
static CUresult link_units(CUlibrary self, char **ptx, size_t *bytes) {
  linked_units linked = {0};
  bool whole = true;
  for (const void *const *unit = self->units; whole && *unit; unit++)
    whole = units_add_fatbin(&linked, *unit, active->limits->cc);
  if (whole && !linked.text) return refuse_without_ptx(self, linked.left_out ?: self->fatbin);
  if (!whole || (linked.left_out && !self->left_out && !describe_left_out(self, linked.left_out))) {
    free(linked.text);
    return refuse_damaged(self);
  }
  *ptx = linked.text;
  *bytes = linked.bytes;
  return CUDA_SUCCESS;
}

CUresult library_ptx(CUlibrary library, char **ptx, size_t *bytes) {
  if (library->ptx) {
    *bytes = strlen(library->ptx);
    *ptx = strdup(library->ptx);
    return *ptx ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
  }
  fatbin_image image;
  if (!fatbin_choose(library->fatbin, FATBIN_PTX, active->limits->cc, &image)) {
    return library->units ? link_units(library, ptx, bytes)
                          : refuse_without_ptx(library, library->fatbin);
  }
  *ptx = fatbin_unpack(&image, bytes);
  return *ptx ? CUDA_SUCCESS : refuse_damaged(library);
}

int library_registers(CUkernel kernel, int ptx_cc, bool *exact) {
  const void *fatbin = kernel->library->fatbin;
  fatbin_image image;
  const bool own = fatbin && fatbin_choose(fatbin, FATBIN_CUBIN, active->limits->cc, &image);
  size_t bytes = 0;
  char *cubin = own || (fatbin && fatbin_choose(fatbin, FATBIN_CUBIN, ptx_cc, &image))
                    ? fatbin_unpack(&image, &bytes)
                    : NULL;
  const int registers = cubin ? cubin_registers(cubin, bytes, kernel->name) : 0;
  free(cubin);
  *exact = own && registers;
  return registers ?: ASSUMED_REGISTERS;
}
