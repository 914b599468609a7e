#include "harness/cases/ops/workload.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "harness/base/parallel.h"
#include "harness/base/text.h"
#include "harness/cases/ops/op.h"
#include "harness/cases/tensor/view.h"

struct workload_block {
  workload_block *next;
  max_align_t data[];
};

void *workload_calloc(workload *self, size_t count, size_t size) {
  if (size && count > PTRDIFF_MAX / size) return NULL;
  workload_block *block = calloc(1, sizeof *block + count * size);
  if (!block) return NULL;
  block->next = self->blocks;
  self->blocks = block;
  return block->data;
}

bool workload_start(workload *self) {
  const int count = self->spec.op->tensor_count;
  self->tensors = workload_calloc(self, count, sizeof *self->tensors);
  self->buffers = workload_calloc(self, count, sizeof *self->buffers);
  self->offset_views = workload_calloc(self, count, sizeof *self->offset_views);
  self->state = workload_calloc(self, 1, self->spec.op->state_bytes);
  if (!self->tensors || !self->buffers || !self->offset_views || !self->state) return false;
  self->tensor_count = count;
  return true;
}

int64_t workload_live_rows(const workload_buffer *buffer) {
  return buffer->live_rows ? buffer->live_row_count : buffer->rows;
}

int64_t workload_live_row(const workload_buffer *buffer, int64_t nth) {
  return buffer->live_rows ? buffer->live_rows[nth] : nth;
}

static bool needs_sums(const workload *self, const workload_buffer *buffer) {
  return buffer->summed && case_get(&self->spec, TP) > 1;
}

static double touched_bytes(const workload *self, bool only_outputs) {
  double bytes = 0;
  for (const workload_buffer *buffer = self->buffers; buffer < self->buffers + self->buffer_count;
       buffer++) {
    const double one_copy = (double)workload_live_rows(buffer) * (double)buffer->row_bytes;
    if (buffer->output) bytes += one_copy;
    if (only_outputs) continue;
    if (buffer->input) bytes += one_copy;
    if (needs_sums(self, buffer)) bytes += one_copy / buffer->element_bytes * sizeof(double);
  }
  return bytes;
}

double workload_touched_bytes(const workload *self) { return touched_bytes(self, false); }
double workload_output_bytes(const workload *self) { return touched_bytes(self, true); }

static bool find_extents(workload_buffer *buffer) {
  const int64_t rows = buffer->row_bytes ? workload_live_rows(buffer) : 0;
  const bool whole = rows == buffer->rows && buffer->row_bytes == buffer->pitch;
  buffer->extents = calloc(whole ? 1 : rows + 1, sizeof(extent));
  if (!buffer->extents) return false;
  extent *last = NULL;
  for (int64_t nth = 0; nth < rows; nth++) {
    const uint64_t offset = (uint64_t)workload_live_row(buffer, nth) * buffer->pitch;
    if (!last || last->offset + last->bytes != offset) {
      last = &buffer->extents[buffer->extent_count++];
      last->offset = offset;
    }
    last->bytes += buffer->row_bytes;
  }
  return true;
}

uint64_t workload_hash_outputs(const workload *self) {
  uint64_t hash = TEXT_HASH_START;
  for (const workload_buffer *buffer = self->buffers; buffer < self->buffers + self->buffer_count;
       buffer++) {
    for (int64_t i = 0; buffer->output && i < buffer->extent_count; i++) {
      hash = text_hash(hash, buffer->host + buffer->extents[i].offset, buffer->extents[i].bytes);
    }
  }
  return hash;
}

static void poison_range(int64_t first, int64_t end, void *start) {
  memset((char *)start + first, WORKLOAD_POISON, end - first);
}

static void poison_copy(const workload_buffer *buffer, char *copy) {
  for (const extent *part = buffer->extents; part < buffer->extents + buffer->extent_count; part++)
    parallel_for((int64_t)part->bytes, 0.1, poison_range, copy + part->offset);
}

void workload_poison(const workload_buffer *buffer) { poison_copy(buffer, buffer->host); }

static bool map_copy(const workload_buffer *buffer, char **copy) {
  void *host = mmap(NULL, buffer->bytes + 1, PROT_READ | PROT_WRITE,
                    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (host == MAP_FAILED) return false;
  *copy = host;
  /* Huge pages are quicker to touch, but one for each scattered row would waste memory. */
  madvise(host, buffer->bytes, buffer->extent_count > 1 ? MADV_NOHUGEPAGE : MADV_HUGEPAGE);
  poison_copy(buffer, host);
  return true;
}

static void unmap_copy(const workload_buffer *buffer, char *copy) {
  if (copy) munmap(copy, buffer->bytes + 1);
}

static bool allocate_buffer(workload *self, workload_buffer *buffer) {
  if (!find_extents(buffer) || !map_copy(buffer, &buffer->host)) return false;
  if (buffer->input && buffer->output && !map_copy(buffer, &buffer->initial)) return false;
  if (!needs_sums(self, buffer)) return true;
  buffer->sums =
      workload_calloc(self, buffer->rows * dimension_size(&buffer->columns, 1), sizeof(double));
  return buffer->sums != NULL;
}

bool workload_allocate(workload *self, diagnostic *error) {
  for (int i = 0; i < self->buffer_count; i++) {
    if (!allocate_buffer(self, &self->buffers[i])) return out_of_memory(error);
  }
  for (int tensor_index = 0; tensor_index < self->tensor_count; tensor_index++) {
    const hr_tensor_spec *spec = &self->tensors[tensor_index].spec;
    if (!spec->contents) continue;
    const hr_tensor target = workload_host_view(self, tensor_index);
    const hr_tensor source = view_dense(spec->contents, spec->dtype, spec->rank, spec->shape);
    view_copy(&target, &source);
  }
  return true;
}

void workload_free(workload *self) {
  for (int i = 0; i < self->buffer_count; i++) {
    unmap_copy(&self->buffers[i], self->buffers[i].host);
    unmap_copy(&self->buffers[i], self->buffers[i].initial);
    free(self->buffers[i].extents);
  }
  while (self->blocks) {
    workload_block *block = self->blocks;
    self->blocks = block->next;
    free(block);
  }
  memset(self, 0, sizeof *self);
}

bool workload_swap_outputs(workload *self, workload *spare) {
  if (!spare->buffer_count) {
    workload_buffer *buffers = calloc(self->buffer_count, sizeof *buffers);
    if (!buffers) return false;
    *spare = *self;
    spare->buffers = memcpy(buffers, self->buffers, self->buffer_count * sizeof *buffers);
    for (int i = 0; i < spare->buffer_count; i++) spare->buffers[i].host = NULL;
  }
  for (int i = 0; i < self->buffer_count; i++) {
    if (!self->buffers[i].output) continue;
    if (!spare->buffers[i].host && !map_copy(&spare->buffers[i], &spare->buffers[i].host))
      return false;
    char *kept = self->buffers[i].host;
    self->buffers[i].host = spare->buffers[i].host;
    spare->buffers[i].host = kept;
  }
  return true;
}

void workload_free_spare(workload *spare) {
  for (int i = 0; i < spare->buffer_count; i++)
    unmap_copy(&spare->buffers[i], spare->buffers[i].host);
  free(spare->buffers);
  memset(spare, 0, sizeof *spare);
}

static hr_tensor view_at(const workload_tensor *tensor, const char *buffer) {
  hr_tensor view = tensor->view;
  if (hr_present(&view)) view.data += (uintptr_t)buffer;
  return view;
}

hr_tensor workload_host_view(const workload *self, int tensor_index) {
  const workload_tensor *tensor = &self->tensors[tensor_index];
  if (hr_present(&tensor->unrounded)) return tensor->unrounded;
  return view_at(tensor, workload_input_bytes(&self->buffers[tensor->buffer]));
}

hr_tensor workload_output_view(const workload *self, int tensor_index) {
  const workload_tensor *tensor = &self->tensors[tensor_index];
  return view_at(tensor, self->buffers[tensor->buffer].host);
}

const hr_tensor *workload_offset_views(const workload *self) {
  for (int i = 0; i < self->tensor_count; i++) self->offset_views[i] = self->tensors[i].view;
  return self->offset_views;
}

void workload_views(const workload *self, const hr_address *bases, hr_tensor *views) {
  for (int tensor_index = 0; tensor_index < self->tensor_count; tensor_index++) {
    views[tensor_index] =
        bases ? self->tensors[tensor_index].view : workload_host_view(self, tensor_index);
    if (bases && hr_present(&views[tensor_index]))
      views[tensor_index].data += bases[self->tensors[tensor_index].buffer];
  }
}
