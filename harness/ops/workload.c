#include "harness/ops/workload.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "harness/base/parallel.h"
#include "harness/base/text.h"
#include "harness/tensor/view.h"

int64_t workload_live_rows(const workload *self, const workload_buffer *buffer) {
  return buffer->pool && self->pool_rows ? self->pool_row_count : buffer->rows;
}

int64_t workload_live_row(const workload *self, const workload_buffer *buffer, int64_t nth) {
  return buffer->pool && self->pool_rows ? self->pool_rows[nth] : nth;
}

static double touched_bytes(const workload *self, bool only_outputs) {
  double bytes = 0;
  for (const workload_buffer *buffer = self->buffers; buffer < self->buffers + self->buffer_count;
       buffer++) {
    if (buffer->output || !only_outputs)
      bytes += (double)workload_live_rows(self, buffer) * (double)buffer->row_bytes;
  }
  return bytes;
}

double workload_touched_bytes(const workload *self) { return touched_bytes(self, false); }
double workload_output_bytes(const workload *self) { return touched_bytes(self, true); }

static bool find_extents(const workload *self, workload_buffer *buffer) {
  const int64_t rows = buffer->row_bytes ? workload_live_rows(self, buffer) : 0;
  const bool whole = rows == buffer->rows && buffer->row_bytes == buffer->pitch;
  buffer->extents = calloc(whole ? 1 : rows + 1, sizeof(extent));
  if (!buffer->extents) return false;
  extent *last = NULL;
  for (int64_t nth = 0; nth < rows; nth++) {
    const uint64_t offset = (uint64_t)workload_live_row(self, buffer, nth) * buffer->pitch;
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

void workload_poison(const workload_buffer *buffer) {
  for (const extent *part = buffer->extents; part < buffer->extents + buffer->extent_count; part++)
    parallel_for((int64_t)part->bytes, 0.1, poison_range, buffer->host + part->offset);
}

static bool map_buffer(workload_buffer *buffer) {
  void *host = mmap(NULL, buffer->bytes + 1, PROT_READ | PROT_WRITE,
                    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (host == MAP_FAILED) return false;
  buffer->host = host;
  /* Huge pages are quicker to touch, but one for each scattered row would waste memory. */
  madvise(host, buffer->bytes, buffer->extent_count > 1 ? MADV_NOHUGEPAGE : MADV_HUGEPAGE);
  workload_poison(buffer);
  return true;
}

static void unmap_buffer(const workload_buffer *buffer) {
  if (buffer->host) munmap(buffer->host, buffer->bytes + 1);
}

bool workload_allocate(workload *self, diagnostic *error) {
  for (int i = 0; i < self->buffer_count; i++) {
    if (!find_extents(self, &self->buffers[i]) || !map_buffer(&self->buffers[i]))
      return out_of_memory(error);
  }
  for (int slot = 0; slot < WORKLOAD_MAX_TENSORS; slot++) {
    const tensor_spec *spec = &self->tensors[slot].spec;
    if (!spec->contents) continue;
    const hr_tensor target = workload_host_view(self, slot);
    const hr_tensor source = view_dense(spec->contents, spec->dtype, spec->rank, spec->shape);
    view_copy(&target, &source);
  }
  return true;
}

void workload_free(workload *self) {
  for (int i = 0; i < self->buffer_count; i++) {
    unmap_buffer(&self->buffers[i]);
    free(self->buffers[i].extents);
  }
  free(self->lengths[0]);
  free(self->lengths[1]);
  free(self->pool_rows);
  memset(self, 0, sizeof *self);
}

bool workload_swap_outputs(workload *self, workload *spare) {
  if (!spare->buffer_count) {
    *spare = *self;
    for (int i = 0; i < spare->buffer_count; i++) spare->buffers[i].host = NULL;
  }
  for (int i = 0; i < self->buffer_count; i++) {
    if (!self->buffers[i].output) continue;
    if (!spare->buffers[i].host && !map_buffer(&spare->buffers[i])) return false;
    char *kept = self->buffers[i].host;
    self->buffers[i].host = spare->buffers[i].host;
    spare->buffers[i].host = kept;
  }
  return true;
}

void workload_free_spare(workload *spare) {
  for (int i = 0; i < spare->buffer_count; i++) unmap_buffer(&spare->buffers[i]);
  memset(spare, 0, sizeof *spare);
}

hr_tensor workload_host_view(const workload *self, int slot) {
  hr_tensor view = self->tensors[slot].view;
  if (hr_present(&view)) view.data += (uintptr_t)self->buffers[self->tensors[slot].buffer].host;
  return view;
}

void workload_views(const workload *self, const hr_address *bases, hr_tensor *views) {
  for (int slot = 0; slot < WORKLOAD_MAX_TENSORS; slot++) {
    views[slot] = bases ? self->tensors[slot].view : workload_host_view(self, slot);
    if (bases && hr_present(&views[slot])) views[slot].data += bases[self->tensors[slot].buffer];
  }
}
