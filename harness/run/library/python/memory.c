/* Buffers and their state, as sim/borrowed.h describes them, and tensor maps.
 *
 * A region comes packed as 64-bit words: its address, an element's bytes and its rank, then its
 * shape, and then its strides. */
#include "harness/run/library/python/device.h"

enum { HEADER_WORDS = 3 };

static sim_region unpack(const int64_t *words) {
  const int64_t *shape = words + HEADER_WORDS;
  return (sim_region){(uint64_t)words[0], words[1], words[2], shape, shape + words[2]};
}

const char *hr_py_map(python_device *self, void *memory, uint64_t bytes, const char *name,
                      uint64_t *address) {
  return PYTHON_SIM_CALL(self, sim_borrow(active->sim, memory, bytes, name, address));
}

const char *hr_py_release(python_device *self, uint64_t address) {
  return PYTHON_SIM_CALL(self, sim_give_back(active->sim, address));
}

const char *hr_py_buffer_near(python_device *self, uint64_t address, uint64_t *start) {
  return PYTHON_CALL(self, DRIVER_ANSWER(start, sim_buffer_near(active->sim, address)));
}

const char *hr_py_begin_undoable(python_device *self) {
  return PYTHON_CALL(self, (sim_begin_undoable(active->sim), CUDA_SUCCESS));
}

const char *hr_py_undoable_pages(python_device *self, uint64_t *addresses, size_t capacity,
                                 uint64_t *count) {
  return PYTHON_CALL(self,
                     DRIVER_ANSWER(count, sim_undoable_pages(active->sim, addresses, capacity)));
}

const char *hr_py_undo(python_device *self) {
  return PYTHON_CALL(self, (sim_undo(active->sim), CUDA_SUCCESS));
}

const char *hr_py_mark(python_device *self, const int64_t *words, sim_contents contents) {
  const sim_region region = unpack(words);
  return PYTHON_SIM_CALL(self, sim_mark_region(active->sim, &region, contents));
}

const char *hr_py_find_element(python_device *self, const int64_t *words, bool unwritten,
                               int64_t *index) {
  const sim_region region = unpack(words);
  return PYTHON_SIM_CALL(self, sim_find_element(active->sim, &region, unwritten, index));
}

const char *hr_py_copy_state(python_device *self, const int64_t *to, const int64_t *from) {
  const sim_region target = unpack(to);
  const sim_region source = unpack(from);
  return PYTHON_SIM_CALL(self, sim_copy_state(active->sim, &target, &source));
}

const char *hr_py_read_mask(python_device *self, const int64_t *words, uint8_t *mask) {
  const sim_region region = unpack(words);
  return PYTHON_SIM_CALL(self, sim_read_mask(active->sim, &region, mask));
}

const char *hr_py_write_mask(python_device *self, const int64_t *words, const uint8_t *mask) {
  const sim_region region = unpack(words);
  return PYTHON_SIM_CALL(self, sim_write_mask(active->sim, &region, mask));
}

const char *hr_py_require_written(python_device *self, const int64_t *words, const char *reader) {
  const sim_region region = unpack(words);
  return PYTHON_SIM_CALL(self, sim_require_written(active->sim, &region, reader));
}

const char *hr_py_hand_to_host(python_device *self, const int64_t *words) {
  const sim_region region = unpack(words);
  return PYTHON_SIM_CALL(self, sim_hand_over_region(active->sim, &region));
}

typedef struct {
  const int64_t *words;
  int reads, writes;
} used_regions;

static sim_status use_regions(void *data) {
  const used_regions *used = data;
  const int64_t *next = used->words;
  sim_status status = SIM_OK;
  for (int i = 0; !status && i < used->reads + used->writes; i++) {
    const sim_region region = unpack(next);
    status = sim_use_region(active->sim, &region, i >= used->reads);
    next += HEADER_WORDS + 2 * region.rank;
  }
  return status;
}

/* `words` has the regions that are read, and then those that are written. */
const char *hr_py_host_work(python_device *self, const char *name, CUstream stream,
                            const int64_t *words, int reads, int writes) {
  used_regions used = {words, reads, writes};
  const operation work = {OPERATION_TASK, name, .task = use_regions, .data = &used};
  return PYTHON_CALL(self,
                     stream_submit(stream, &work) ?: driver_check(sim_advance(active->sim, NULL)));
}

/* `encoded` gets SIM_TENSOR_MAP_BYTES. */
const char *hr_py_tensor_map(python_device *self, void *address, CUtensorMapDataType type,
                             uint32_t rank, const uint64_t *dims, const uint64_t *stride_bytes,
                             const uint32_t *box, const uint32_t *element_strides,
                             CUtensorMapSwizzle swizzle, bool fill_nan, void *encoded) {
  CUtensorMap map = {0};
  const char *failure =
      PYTHON_CALL(self, cuTensorMapEncodeTiled(&map, type, rank, address, dims, stride_bytes, box,
                                               element_strides, CU_TENSOR_MAP_INTERLEAVE_NONE,
                                               swizzle, CU_TENSOR_MAP_L2_PROMOTION_NONE,
                                               (CUtensorMapFloatOOBfill)fill_nan));
  memcpy(encoded, &map, sizeof map);
  return failure;
}
