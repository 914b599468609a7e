#include "harness/run/check/device_buffers.h"

#include <stdlib.h>
#include <string.h>

#include "harness/cases/tensor/view.h"
#include "harness/devices/backends/simulated.h"
#include "reference/element.h"

enum { GUARD_BYTES = 64 << 10, CHUNK_BYTES = 1 << 20 };

static bool poison(const device_buffers *self, hr_address target, uint64_t bytes) {
  hr_device *api = &self->device->api;
  return bytes == 0 ||
         api->fill(api, self->device->stream, target, WORKLOAD_POISON, bytes) == HR_OK;
}

static bool allocate(device_buffers *self, const char *name, uint64_t bytes) {
  const uint64_t guarded = bytes + 2 * self->guard_bytes;
  hr_address start = 0;
  if (!self->device->alloc(self->device, guarded ? guarded : 1, name, &start)) return false;
  self->bases[self->count] = start + self->guard_bytes;
  self->sizes[self->count++] = bytes;
  /* On the simulator, memory that is left unwritten is checked more sharply than poison is. */
  return !self->guard_bytes || poison(self, start, guarded);
}

bool device_buffers_poison_outputs(const device_buffers *self) {
  for (int i = 0; i < self->load->buffer_count; i++) {
    const workload_buffer *buffer = &self->load->buffers[i];
    for (int64_t n = 0; !buffer->input && n < buffer->extent_count; n++) {
      if (!poison(self, self->bases[i] + buffer->extents[n].offset, buffer->extents[n].bytes))
        return false;
    }
  }
  return true;
}

static bool upload(const device_buffers *self, int index, bool zeros) {
  device *on = self->device;
  const workload_buffer *buffer = &self->load->buffers[index];
  for (int64_t n = 0; n < buffer->extent_count; n++) {
    const extent part = buffer->extents[n];
    const hr_address target = self->bases[index] + part.offset;
    const bool ok =
        zeros && dtype_is_floating(buffer->dtype)
            ? on->api.fill(&on->api, on->stream, target, 0, part.bytes) == HR_OK
            : on->write(on, target, workload_input_bytes(buffer) + part.offset, part.bytes);
    if (!ok) return false;
  }
  return true;
}

bool device_buffers_set_inputs(const device_buffers *self, bool zeros) {
  for (int i = 0; i < self->load->buffer_count; i++) {
    if (self->load->buffers[i].input && !upload(self, i, zeros)) return false;
  }
  return device_buffers_poison_outputs(self) && self->device->synchronize(self->device);
}

bool device_buffers_restore_in_place(const device_buffers *self) {
  for (int i = 0; i < self->load->buffer_count; i++) {
    if (self->load->buffers[i].initial && !upload(self, i, false)) return false;
  }
  return true;
}

static bool copy_in_place(const device_buffers *self, bool saving) {
  hr_address saved = self->saved;
  for (int i = 0; i < self->load->buffer_count; i++) {
    const workload_buffer *buffer = &self->load->buffers[i];
    for (int64_t n = 0; buffer->initial && n < buffer->extent_count; n++) {
      const hr_address own = self->bases[i] + buffer->extents[n].offset;
      const uint64_t bytes = buffer->extents[n].bytes;
      if (!self->device->copy(self->device, saving ? saved : own, saving ? own : saved, bytes))
        return false;
      saved += bytes;
    }
  }
  return true;
}

bool device_buffers_save_in_place(device_buffers *self) {
  device *on = self->device;
  uint64_t bytes = 0;
  for (int i = 0; i < self->load->buffer_count; i++) {
    const workload_buffer *buffer = &self->load->buffers[i];
    if (buffer->initial) bytes += (uint64_t)workload_live_rows(buffer) * buffer->row_bytes;
  }
  return bytes == 0 || (device_buffers_restore_in_place(self) &&
                        on->alloc(on, bytes, "a copy of the tensors in place", &self->saved) &&
                        copy_in_place(self, true) && on->synchronize(on));
}

bool device_buffers_queue_saved(const device_buffers *self) { return copy_in_place(self, false); }

bool device_buffers_open(device_buffers *self, device *on, const workload *load,
                         uint64_t workspace_bytes) {
  *self = (device_buffers){
      .device = on, .load = load, .guard_bytes = on->info.limits.simulated ? 0 : GUARD_BYTES};
  self->bases = calloc(load->buffer_count + 1, sizeof *self->bases);
  self->sizes = calloc(load->buffer_count + 1, sizeof *self->sizes);
  self->views = calloc(load->tensor_count, sizeof *self->views);
  if (!self->bases || !self->sizes || !self->views) {
    outcome_set(&on->failure, STATUS_UNCHECKED, FAULT_NONE, "the host ran out of memory");
    return false;
  }
  for (int i = 0; i < load->buffer_count; i++) {
    if (!allocate(self, load->buffers[i].name, load->buffers[i].bytes)) return false;
  }
  workload_views(load, self->bases, self->views);
  return allocate(self, "workspace", workspace_bytes);
}

bool device_buffers_download(const device_buffers *self) {
  device *on = self->device;
  if (!on->synchronize(on)) return false;
  for (int i = 0; i < self->load->buffer_count; i++) {
    const workload_buffer *buffer = &self->load->buffers[i];
    for (int64_t n = 0; buffer->output && n < buffer->extent_count; n++) {
      const extent part = buffer->extents[n];
      if (!on->read(on, buffer->host + part.offset, self->bases[i] + part.offset, part.bytes))
        return false;
    }
  }
  return true;
}

/* Sets `changed` to the first byte that differs from `host`, or from poison if that is NULL. */
static bool find_change(const device_buffers *self, hr_address source, const char *host,
                        uint64_t bytes, int64_t *changed) {
  static char chunk[CHUNK_BYTES];
  *changed = -1;
  for (uint64_t done = 0; done < bytes && *changed < 0; done += CHUNK_BYTES) {
    const uint64_t length = bytes - done < CHUNK_BYTES ? bytes - done : CHUNK_BYTES;
    if (!self->device->read(self->device, chunk, source + done, length)) return false;
    if (host && memcmp(chunk, host + done, length) == 0) continue;
    for (uint64_t i = 0; i < length && *changed < 0; i++) {
      if (chunk[i] != (host ? host[done + i] : (char)WORKLOAD_POISON))
        *changed = (int64_t)(done + i);
    }
  }
  return true;
}

bool device_buffers_compare_outputs(const device_buffers *self, bool *same) {
  int64_t changed = -1;
  if (!self->device->synchronize(self->device)) return false;
  for (int i = 0; i < self->load->buffer_count; i++) {
    const workload_buffer *buffer = &self->load->buffers[i];
    for (int64_t n = 0; buffer->output && n < buffer->extent_count && changed < 0; n++) {
      const extent part = buffer->extents[n];
      if (!find_change(self, self->bases[i] + part.offset, buffer->host + part.offset, part.bytes,
                       &changed)) {
        return false;
      }
    }
  }
  *same = changed < 0;
  return true;
}

static bool check_guards(const device_buffers *self, int index) {
  const char *name =
      index < self->load->buffer_count ? self->load->buffers[index].name : "workspace";
  const int64_t starts[] = {-(int64_t)self->guard_bytes, (int64_t)self->sizes[index]};
  for (int side = 0; side < 2; side++) {
    int64_t changed = 0;
    if (!find_change(self, self->bases[index] + starts[side], NULL, self->guard_bytes, &changed))
      return false;
    if (changed < 0) continue;
    outcome_set(&self->device->failure, STATUS_FAULT, FAULT_OUT_OF_BOUNDS,
                "it wrote byte %ld of '%s', which has %lu", starts[side] + changed, name,
                self->sizes[index]);
    return false;
  }
  return true;
}

static bool check_unchanged(const device_buffers *self, int index) {
  const workload_buffer *buffer = &self->load->buffers[index];
  for (int64_t n = 0; !buffer->output && n < buffer->extent_count; n++) {
    const extent part = buffer->extents[n];
    int64_t changed = -1;
    if (!find_change(self, self->bases[index] + part.offset, buffer->host + part.offset, part.bytes,
                     &changed)) {
      return false;
    }
    if (changed < 0) continue;
    outcome_set(&self->device->failure, STATUS_WRONG, FAULT_NONE,
                "it changed its input '%s' at byte %lu", buffer->name, part.offset + changed);
    return false;
  }
  return true;
}

static uint64_t count_written(const char *bytes, uint64_t length) {
  uint64_t written = 0;
  for (uint64_t i = 0; i < length; i++) written += bytes[i] != (char)WORKLOAD_POISON;
  return written;
}

/* The padding between an output's rows belongs to someone else. */
static bool check_gaps(const device_buffers *self, int index) {
  const workload *load = self->load;
  const workload_buffer *buffer = &load->buffers[index];
  if (!buffer->output) return true;
  uint64_t used = 0;
  for (int i = 0; i < load->tensor_count; i++) {
    if (load->tensors[i].buffer == index) used += view_element_count(&load->tensors[i].view);
  }
  if (used * buffer->element_bytes == buffer->rows * buffer->row_bytes) return true;
  uint64_t stray = 0;
  for (int64_t n = 0; n < buffer->extent_count; n++) {
    stray += count_written(buffer->host + buffer->extents[n].offset, buffer->extents[n].bytes);
  }
  for (int i = 0; i < load->tensor_count; i++) {
    if (load->tensors[i].buffer != index) continue;
    const hr_tensor view = workload_output_view(load, i);
    const uint64_t row_bytes = (uint64_t)view_row_length(&view) * buffer->element_bytes;
    for (int64_t row = 0; row < view_row_count(&view); row++)
      stray -= count_written(element_at(&view, view_row_offset(&view, row)), row_bytes);
  }
  if (stray == 0) return true;
  outcome_set(&self->device->failure, STATUS_FAULT, FAULT_OUT_OF_BOUNDS,
              "it wrote %lu bytes between the rows of '%s'", stray, buffer->name);
  return false;
}

/* Sets `changed` as find_change does, for memory that was given no contents. A GPU's is poisoned,
 * and may be gigabytes, so only its two ends are read. */
static bool find_stray_write(const device_buffers *self, hr_address start, uint64_t bytes,
                             int64_t *changed) {
  if (self->device->info.limits.simulated) {
    const uint64_t first = sim_first_written(simulated_context(self->device), start, bytes);
    *changed = first < bytes ? (int64_t)first : -1;
    return true;
  }
  const uint64_t head = bytes > 2 * self->guard_bytes ? self->guard_bytes : bytes;
  if (!find_change(self, start, NULL, head, changed)) return false;
  if (*changed >= 0 || head == bytes) return true;
  const uint64_t tail = bytes - self->guard_bytes;
  if (!find_change(self, start + tail, NULL, self->guard_bytes, changed)) return false;
  if (*changed >= 0) *changed += (int64_t)tail;
  return true;
}

/* A pool's other pages, and the space between spread rows, belong to someone else. */
static bool check_between_extents(const device_buffers *self, int index) {
  const workload_buffer *buffer = &self->load->buffers[index];
  uint64_t start = 0;
  for (int64_t n = 0; n <= buffer->extent_count; n++) {
    const extent next = n < buffer->extent_count ? buffer->extents[n] : (extent){buffer->bytes, 0};
    int64_t changed = -1;
    if (next.offset > start &&
        !find_stray_write(self, self->bases[index] + start, next.offset - start, &changed))
      return false;
    if (changed >= 0) {
      outcome_set(&self->device->failure, STATUS_FAULT, FAULT_OUT_OF_BOUNDS,
                  "it wrote byte %lu of '%s', which lies in none of the case's rows or pages",
                  start + changed, buffer->name);
      return false;
    }
    start = next.offset + next.bytes;
  }
  return true;
}

bool device_buffers_check(const device_buffers *self) {
  bool ok = true;
  for (int i = 0; ok && i < self->count; i++) ok = check_guards(self, i);
  for (int i = 0; ok && i < self->load->buffer_count; i++) ok = check_unchanged(self, i);
  for (int i = 0; ok && i < self->load->buffer_count; i++) ok = check_gaps(self, i);
  for (int i = 0; ok && i < self->load->buffer_count; i++) ok = check_between_extents(self, i);
  return ok;
}

void device_buffers_close(device_buffers *self) {
  while (self->count > 0) {
    self->count--;
    self->device->free(self->device, self->bases[self->count] - self->guard_bytes);
  }
  if (self->saved) self->device->free(self->device, self->saved);
  free(self->bases);
  free(self->sizes);
  free(self->views);
  *self = (device_buffers){0};
}
