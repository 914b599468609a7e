/* The part of workload.h that makes seeded contents. */
#include <string.h>

#include "harness/base/parallel.h"
#include "harness/cases/ops/workload.h"
#include "harness/cases/tensor/view.h"
#include "reference/element.h"

/* Stored results depend on this number, so purposes step over it. */
enum { LENGTHS_STREAM = 16 };

static uint64_t stream_seed(const workload *self, uint64_t stream) {
  return random_bits(random_bits(0, (uint64_t)case_get(&self->spec, SEED)), stream);
}

uint64_t workload_seed(const workload *self, int purpose) {
  return stream_seed(self, (uint64_t)purpose + (purpose >= LENGTHS_STREAM));
}

typedef struct {
  const hr_tensor *view;
  const initializer *values;
  workload_row_offset *offset_of;
  const void *data;
  const uint16_t *rounded; /* each normal value in the view's type, or NULL */
} filling;

static void fill_range(int64_t first, int64_t end, void *data) {
  const filling *self = data;
  const initializer values = *self->values;
  const uint16_t *rounded = self->rounded;
  const hr_dtype dtype = self->view->dtype;
  const int64_t length = view_row_length(self->view);
  for (int64_t row = first; row < end; row++) {
    void *target = element_at(self->view, self->offset_of(row, self->data));
    const int64_t index = row * length;
    if (!rounded) {
      for (int64_t i = 0; i < length; i++) {
        element_store(dtype, (char *)target + i * hr_dtype_bytes(dtype),
                      initializer_value(&values, index + i));
      }
    } else if (hr_dtype_bytes(dtype) == 1) {
      for (int64_t i = 0; i < length; i++)
        ((uint8_t *)target)[i] = (uint8_t)rounded[initializer_normal_choice(&values, index + i)];
    } else {
      for (int64_t i = 0; i < length; i++)
        ((uint16_t *)target)[i] = rounded[initializer_normal_choice(&values, index + i)];
    }
  }
}

void workload_fill_rows(const hr_tensor *view, const initializer *values, int64_t rows,
                        workload_row_offset *offset_of, const void *data) {
  filling job = {view, values, offset_of, data, NULL};
  const int64_t length = view_row_length(view);
  /* Rounding takes most of the time, so a large tensor's few normal values are each rounded once.
   */
  uint16_t rounded[INITIALIZER_NORMALS];
  if (values->kind == INITIALIZE_NORMAL && dtype_is_floating(view->dtype) &&
      hr_dtype_bytes(view->dtype) <= 2 && rows * length > INITIALIZER_NORMALS) {
    memset(rounded, 0, sizeof rounded);
    for (int i = 0; i < INITIALIZER_NORMALS; i++)
      element_store(view->dtype, &rounded[i], initializer_normal(values, i));
    job.rounded = rounded;
  }
  parallel_for(rows, (job.rounded ? 2 : 10) * (double)length, fill_range, &job);
}

static int64_t offset_in_view(int64_t row, const void *view) { return view_row_offset(view, row); }

/* A page is one index of a pool's outermost axis. */
typedef struct {
  const hr_tensor *view;
  const int32_t *live_pages;
  int64_t rows_a_page;
} pool_rows;

static int64_t offset_in_pool(int64_t row, const void *data) {
  const pool_rows *pool = data;
  const int64_t page = pool->live_pages[row / pool->rows_a_page];
  return view_row_offset(pool->view, page * pool->rows_a_page + row % pool->rows_a_page);
}

void workload_fill(const workload *self, int tensor_index, initializer_kind kind, double centre,
                   double spread) {
  const hr_tensor view = workload_host_view(self, tensor_index);
  const initializer values = {kind, workload_seed(self, tensor_index), centre, spread};
  const hr_tensor_spec *spec = &self->tensors[tensor_index].spec;
  if (!spec->live_rows) {
    workload_fill_rows(&view, &values, view_row_count(&view), offset_in_view, &view);
  } else if (spec->live_row_count > 0) {
    const pool_rows pool = {&view, spec->live_rows, view_row_count(&view) / view.shape[0]};
    workload_fill_rows(&view, &values, spec->live_row_count * pool.rows_a_page, offset_in_pool,
                       &pool);
  }
}

int32_t workload_ragged_length(const workload *self, int32_t sequence, int64_t longest) {
  if (!case_get(&self->spec, RAGGED) || sequence == 0 || longest == 0) return (int32_t)longest;
  return (int32_t)(1 + random_below(stream_seed(self, LENGTHS_STREAM), sequence, longest));
}

const int32_t *workload_sequence_ends(workload *self, int64_t longest) {
  enum { EMPTY_SEQUENCE = 2, BATCH_WITH_EMPTY = 4 };
  const int64_t batch = case_get(&self->spec, BATCH);
  const bool has_empty = case_get(&self->spec, RAGGED) && batch >= BATCH_WITH_EMPTY;
  int32_t *ends = workload_calloc(self, batch + 1, sizeof *ends);
  for (int32_t i = 0; ends && i < batch; i++) {
    const int32_t length = workload_ragged_length(self, i, longest);
    ends[i + 1] = ends[i] + (has_empty && i == EMPTY_SEQUENCE ? 0 : length);
  }
  return ends;
}
