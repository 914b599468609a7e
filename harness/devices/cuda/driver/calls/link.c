/* cuLink*. What it gives as a cubin is the units' PTX, which the simulator links when it is loaded.
 */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "harness/devices/cuda/driver/calls/jit_options.h"
#include "harness/devices/cuda/driver/images/advice.h"
#include "harness/devices/cuda/driver/images/fatbin.h"
#include "harness/devices/cuda/driver/images/mapped_file.h"
#include "harness/devices/cuda/driver/images/units.h"

struct CUlinkState_st {
  linked_units units;
  jit_options jit;
};

static CUresult create(CUlinkState *state, jit_options jit) {
  *state = calloc(1, sizeof **state);
  if (!*state) return CUDA_ERROR_OUT_OF_MEMORY;
  /* The caller keeps its options only if some are for output. */
  for (unsigned i = 0; i < jit.count; i++) {
    if (jit.options[i] == CU_JIT_INFO_LOG_BUFFER || jit.options[i] == CU_JIT_ERROR_LOG_BUFFER)
      (*state)->jit = jit;
  }
  return CUDA_SUCCESS;
}

static CUresult add_fatbins(CUlinkState self, const char *at, const char *end, const char *name) {
  const int cc = active->limits->cc;
  at = fatbin_search(at, end);
  if (!at) return driver_refuse(CUDA_ERROR_INVALID_IMAGE, "%s has no device code", name);
  for (; at; at = fatbin_search(at + fatbin_bytes(at), end)) {
    if (!units_add_fatbin(&self->units, at, cc))
      return driver_give_up("%s: its embedded PTX cannot be unpacked", name);
    if (self->units.left_out)
      return driver_give_up("%s has %s", name, advice_for_missing_ptx(at, cc).text);
  }
  return CUDA_SUCCESS;
}

static CUresult add(CUlinkState self, CUjitInputType type, const char *data, size_t bytes,
                    const char *name) {
  switch (type) {
    case CU_JIT_INPUT_PTX:
      return units_add_ptx(&self->units, data, bytes) ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
    case CU_JIT_INPUT_FATBINARY:
    case CU_JIT_INPUT_OBJECT:
    case CU_JIT_INPUT_LIBRARY: return add_fatbins(self, data, data + bytes, name);
    default:
      return driver_give_up("%s: %s is compiled code, and the simulator runs PTX; link the PTX",
                            driver.call, name);
  }
}

static CUresult add_file(CUlinkState self, CUjitInputType type, const char *path) {
  mapped_file file;
  if (!mapped_file_open(&file, path))
    return driver_refuse(CUDA_ERROR_FILE_NOT_FOUND, "%s: %s", path, strerror(errno));
  const CUresult error = add(self, type, file.data, file.bytes, path);
  mapped_file_close(file);
  return error;
}

static CUresult complete(CUlinkState self, void **image, size_t *bytes) {
  if (!self->units.text) return driver_refuse(CUDA_ERROR_INVALID_VALUE, "there is nothing to link");
  return DRIVER_ANSWER(image, self->units.text) ?: DRIVER_OFFER(bytes, self->units.bytes + 1);
}

static CUresult destroy(CUlinkState self) {
  free(self->units.text);
  free(self);
  return CUDA_SUCCESS;
}

static CUresult check_state(CUlinkState handle) {
  return handle ? CUDA_SUCCESS : CUDA_ERROR_INVALID_HANDLE;
}

CUresult cuLinkCreate(unsigned count, CUjit_option *options, void **values, CUlinkState *state) {
  const jit_options jit = {count, options, values};
  return DRIVER_CALL(driver_require(state) ?: jit_check_options(jit) ?: create(state, jit));
}

CUresult cuLinkAddData(CUlinkState state, CUjitInputType type, void *data, size_t bytes,
                       const char *name, unsigned count, CUjit_option *options, void **values) {
  return DRIVER_CALL(check_state(state) ?: driver_require(data && bytes) ?: jit_check_options((jit_options){count, options, values}) ?: add(state, type, data, bytes, name ?: "the input"));
}

CUresult cuLinkAddFile(CUlinkState state, CUjitInputType type, const char *path, unsigned count,
                       CUjit_option *options, void **values) {
  return DRIVER_CALL(check_state(state) ?: driver_require(path) ?: jit_check_options((jit_options){count, options, values}) ?: add_file(state, type, path));
}

CUresult cuLinkComplete(CUlinkState state, void **image, size_t *bytes) {
  return DRIVER_CALL(check_state(state)
                         ?: jit_write_logs(state->jit, complete(state, image, bytes)));
}

CUresult cuLinkDestroy(CUlinkState state) {
  return DRIVER_QUERY(check_state(state) ?: destroy(state));
}
