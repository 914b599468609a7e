#include "harness/sim/borrowed/runs.h"

#include <stdlib.h>

static sim_status check_shape(sim_context *context, const sim_region *region, int64_t *elements) {
  if (region->rank < 0 || region->rank > SIM_REGION_RANK)
    return sim_refuse(context, SIM_INVALID, "a region may have %d dimensions", SIM_REGION_RANK);
  bool valid = region->element_bytes >= 0;
  *elements = region->element_bytes > 0;
  for (int i = 0; valid && i < region->rank; i++)
    valid = region->shape[i] >= 0 && !__builtin_mul_overflow(*elements, region->shape[i], elements);
  return valid ? SIM_OK
               : sim_refuse(context, SIM_INVALID, "a region's size is negative or too large");
}

static sim_status find_buffer(sim_context *context, const sim_region *region,
                              sim_allocation **buffer) {
  __int128 start = region->address;
  __int128 end = start + region->element_bytes;
  for (int i = 0; i < region->rank; i++)
    *(region->stride_bytes[i] < 0 ? &start : &end) +=
        (__int128)(region->shape[i] - 1) * region->stride_bytes[i];
  if (start < 0 || end > UINT64_MAX)
    return sim_refuse(context, SIM_INVALID, "a region's strides lead out of all memory");
  return sim_find_range(context, (uint64_t)start, (uint64_t)(end - start), buffer);
}

static int by_falling_stride(const void *a, const void *b) {
  const int64_t left = ((const sim_axis *)a)->stride;
  const int64_t right = ((const sim_axis *)b)->stride;
  return (left < right) - (left > right);
}

sim_status sim_start_runs(sim_context *context, const sim_region *region, sim_run_order order,
                          sim_runs *runs) {
  int64_t elements = 0;
  runs->buffer = NULL;
  const sim_status status = check_shape(context, region, &elements)
                                ?: elements ? find_buffer(context, region, &runs->buffer)
                                            : SIM_OK;
  if (status) runs->buffer = NULL;
  if (!runs->buffer) return status;
  int count = 0;
  for (int i = 0; i < region->rank; i++) {
    const sim_axis axis = {.extent = region->shape[i], .stride = region->stride_bytes[i]};
    if (axis.extent > 1 && (axis.stride || order == SIM_ROW_MAJOR)) runs->axes[count++] = axis;
  }
  if (order == SIM_ANY_ORDER) qsort(runs->axes, count, sizeof *runs->axes, by_falling_stride);
  runs->elements = 1;
  while (count && runs->axes[count - 1].stride == runs->elements * region->element_bytes)
    runs->elements *= runs->axes[--count].extent;
  runs->axis_count = count;
  runs->offset = region->address - runs->buffer->base;
  runs->bytes = runs->elements * region->element_bytes;
  runs->first_element = -runs->elements;
  return SIM_OK;
}

bool sim_next_run(sim_runs *runs) {
  if (!runs->buffer) return false;
  runs->first_element += runs->elements;
  if (!runs->first_element) return true;
  for (int i = runs->axis_count - 1; i >= 0; i--) {
    sim_axis *axis = &runs->axes[i];
    runs->offset += axis->stride;
    if (++axis->position < axis->extent) return true;
    runs->offset -= axis->stride * axis->extent;
    axis->position = 0;
  }
  return false;
}
