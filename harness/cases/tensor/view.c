#include "harness/cases/tensor/view.h"

#include <string.h>

#include "reference/element.h"

hr_tensor view_dense(const void *data, hr_dtype dtype, int rank, const int64_t *shape) {
  hr_tensor view = {.data = (uintptr_t)data, .dtype = dtype, .rank = rank};
  int64_t stride = 1;
  for (int axis = rank - 1; axis >= 0; axis--) {
    view.shape[axis] = shape[axis];
    view.stride[axis] = stride;
    stride *= shape[axis] ? shape[axis] : 1;
  }
  return view;
}

int64_t view_row_count(const hr_tensor *view) {
  int64_t rows = hr_present(view);
  for (int axis = 0; axis < view->rank - 1; axis++) rows *= view->shape[axis];
  return rows;
}

int64_t view_row_length(const hr_tensor *view) {
  return hr_present(view) ? view->shape[view->rank - 1] : 0;
}

int64_t view_row_offset(const hr_tensor *view, int64_t row) {
  int64_t offset = 0;
  for (int axis = view->rank - 2; axis >= 0; axis--) {
    offset += row % view->shape[axis] * view->stride[axis];
    row /= view->shape[axis];
  }
  return offset;
}

int64_t view_element_count(const hr_tensor *view) {
  return view_row_count(view) * view_row_length(view);
}

void view_copy(const hr_tensor *target, const hr_tensor *source) {
  const size_t bytes = (size_t)view_row_length(target) * hr_dtype_bytes(target->dtype);
  for (int64_t row = 0, rows = view_row_count(target); row < rows; row++) {
    memcpy(element_at(target, view_row_offset(target, row)),
           element_at(source, view_row_offset(source, row)), bytes);
  }
}
