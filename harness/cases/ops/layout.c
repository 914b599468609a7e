/* The part of workload.h that places tensors in buffers. */
#include "harness/base/text.h"
#include "harness/cases/ops/workload.h"
#include "harness/cases/tensor/view.h"

enum { VECTOR_BYTES = 16 };

static int64_t round_up(int64_t value, int64_t step) { return (value + step - 1) / step * step; }

static int layout_of(const workload *self) {
  return case_get(&self->spec, TP) > 1 ? LAYOUT_FUSED : (int)case_get(&self->spec, LAYOUT);
}

static bool has_rows(const hr_tensor_spec *spec) {
  return spec->sharding != HR_SHARD_REPLICATE && spec->head_axis > 0;
}

/* Whether its buffer has a row for each index of the outermost axis, and not just one. */
static bool is_cut_into_rows(const hr_tensor_spec *spec) {
  return has_rows(spec) || spec->live_rows;
}

static int64_t product(const int64_t *shape, int begin, int end) {
  int64_t size = 1;
  for (int axis = begin; axis < end; axis++) size *= shape[axis];
  return size;
}

static dimension columns_of(const hr_tensor_spec *spec) {
  if (spec->sharding == HR_SHARD_REPLICATE) {
    return dimension_plain(product(spec->shape, is_cut_into_rows(spec), spec->rank),
                           HR_SHARD_REPLICATE);
  }
  return dimension_composite(product(spec->shape, 1, spec->head_axis), spec->shape[spec->head_axis],
                             product(spec->shape, spec->head_axis + 1, spec->rank), spec->sharding);
}

/* Sets strides that run through the axes in `order`, with `padding` elements after each. */
static void set_strides(hr_tensor *view, const int *order, int64_t padding) {
  int64_t stride = 1;
  for (int i = view->rank - 1; i >= 0; i--) {
    view->stride[order[i]] = stride;
    stride = stride * (view->shape[order[i]] ? view->shape[order[i]] : 1) + padding;
  }
}

static workload_buffer *new_buffer(workload *self, const hr_tensor_spec *spec) {
  workload_buffer *buffer = &self->buffers[self->buffer_count++];
  *buffer = (workload_buffer){.input = tensor_is_input(spec),
                              .output = tensor_is_output(spec),
                              .summed = spec->summed,
                              .dtype = spec->dtype,
                              .element_bytes = hr_dtype_bytes(spec->dtype),
                              .live_rows = spec->live_rows,
                              .live_row_count = spec->live_row_count};
  return buffer;
}

static hr_tensor *place_in_last_buffer(workload *self, const hr_tensor_spec *spec) {
  workload_buffer *buffer = &self->buffers[self->buffer_count - 1];
  TEXT_APPEND(buffer->name, "%s%s", *buffer->name ? "|" : "", spec->name);
  const dimension columns = columns_of(spec);
  dimension_concatenate(&buffer->columns, &columns);
  workload_tensor *tensor = &self->tensors[spec->index];
  *tensor = (workload_tensor){.spec = *spec,
                              .buffer = self->buffer_count - 1,
                              .view = view_dense(NULL, spec->dtype, spec->rank, spec->shape)};
  return &tensor->view;
}

static void set_rows(workload_buffer *buffer, int64_t rows, int64_t used, int64_t pitch) {
  buffer->rows = rows;
  buffer->row_bytes = (uint64_t)used * buffer->element_bytes;
  buffer->pitch = (uint64_t)pitch * buffer->element_bytes;
  buffer->bytes = rows ? (uint64_t)(rows - 1) * buffer->pitch + buffer->row_bytes : 0;
}

void workload_add(workload *self, const hr_tensor_spec *spec) {
  workload_buffer *buffer = new_buffer(self, spec);
  hr_tensor *view = place_in_last_buffer(self, spec);
  const int layout = has_rows(spec) ? layout_of(self) : LAYOUT_PACKED;
  const int64_t vector = VECTOR_BYTES / buffer->element_bytes;
  int order[HR_MAX_RANK] = {0, 1, 2, 3, 4};
  const bool would_split_pages = spec->live_rows && spec->head_axis == 1;
  if (layout == LAYOUT_HEAD_MAJOR && spec->head_axis < spec->rank - 1 && !would_split_pages) {
    order[spec->head_axis] = spec->head_axis - 1;
    order[spec->head_axis - 1] = spec->head_axis;
  }
  set_strides(view, order, layout == LAYOUT_PADDED ? vector : 0);
  if (!is_cut_into_rows(spec) || order[0] != 0) {
    set_rows(buffer, 1, view_element_count(view), view_element_count(view));
    return;
  }
  const int64_t used = view->stride[0];
  if (layout >= LAYOUT_SPREAD && spec->shape[0] > 1) {
    /* The last row then starts where a signed, or also an unsigned, 32-bit offset has wrapped. */
    const int64_t reach = INT64_C(1) << (layout == LAYOUT_SPREAD ? 31 : 32);
    view->stride[0] = round_up(used + reach / (spec->shape[0] - 1), vector);
  }
  set_rows(buffer, spec->shape[0], used, view->stride[0]);
}

void workload_add_projection(workload *self, const hr_tensor_spec *specs, int count) {
  if (layout_of(self) != LAYOUT_FUSED) {
    for (int i = 0; i < count; i++) workload_add(self, &specs[i]);
    return;
  }
  workload_buffer *buffer = new_buffer(self, &specs[0]);
  int64_t rows = 0;
  for (int i = 0; i < count; i++) {
    const int64_t start = dimension_size(&buffer->columns, 1);
    place_in_last_buffer(self, &specs[i])->data = (uint64_t)start * buffer->element_bytes;
    if (specs[i].shape[0] > rows) rows = specs[i].shape[0];
  }
  /* Rows stay aligned for vector loads, whatever the width of the last segment. */
  const int64_t pitch =
      round_up(dimension_size(&buffer->columns, 1), VECTOR_BYTES / buffer->element_bytes);
  for (int i = 0; i < count; i++) self->tensors[specs[i].index].view.stride[0] = pitch;
  set_rows(buffer, rows, pitch, pitch);
}
