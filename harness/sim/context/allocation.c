#include <stdlib.h>
#include <sys/mman.h>

#include "harness/sim/context/context.h"

enum { MAPPED_FROM_BYTES = 256 << 10, MAX_ALLOCATIONS = 1 << 22 };
/* Each lies in the middle of its 2^40 bytes, so a negative offset still names it. */
#define MIDDLE (UINT64_C(1) << (SIM_ALLOCATION_SHIFT - 1))

/* Freed addresses are taken in turn, and only once all have been used. MAX_ALLOCATIONS if none is.
 */
static size_t next_index(const sim_context *context) {
  if (context->allocation_count < MAX_ALLOCATIONS) return context->allocation_count;
  for (size_t step = 1; step <= MAX_ALLOCATIONS; step++) {
    const size_t index = (context->newest_allocation + step) % MAX_ALLOCATIONS;
    if (!context->allocations[index]) return index;
  }
  return MAX_ALLOCATIONS;
}

uint64_t sim_next_address(const sim_context *context) {
  return (uint64_t)(next_index(context) + SIM_HOST_SLOTS) << SIM_ALLOCATION_SHIFT | MIDDLE;
}

static sim_allocation *nearest_on_host(const sim_context *context, uint64_t address) {
  sim_allocation *nearest = NULL;
  uint64_t least = SIM_PAGE_BYTES; /* anything further off is just a host pointer */
  for (sim_allocation *next = context->host_allocations; next; next = next->next_on_host) {
    if (address - next->base < next->bytes) return next;
    uint64_t gap = address < next->base ? next->base - address : address - next->base - next->bytes;
    if (gap >= least) continue;
    least = gap;
    nearest = next;
  }
  return nearest;
}

sim_allocation *sim_nearest_allocation(const sim_context *context, uint64_t address) {
  if (!sim_is_device_address(address)) return nearest_on_host(context, address);
  uint64_t index = sim_allocation_index(address);
  return index < context->allocation_count ? context->allocations[index] : NULL;
}

/* `memory` is its data, or NULL if it needs some of its own. */
static bool map_storage(sim_allocation *allocation, void *memory) {
  size_t pages = allocation->bytes / SIM_PAGE_BYTES + 1;
  size_t padded = sim_align_up(allocation->bytes, 64);
  size_t note_bytes = padded / SIM_NOTED_BYTES * sizeof *allocation->notes;
  size_t data_bytes = memory ? 0 : padded;
  size_t total = data_bytes + padded + note_bytes + pages * (sizeof *allocation->pages + 2);
  void *storage = NULL;
  if (total < MAPPED_FROM_BYTES && !allocation->on_host) {
    storage = calloc(1, total);
  } else {
    storage = mmap(NULL, total, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE,
                   -1, 0);
    if (storage == MAP_FAILED) return false;
    madvise(storage, total, MADV_NOHUGEPAGE); /* or one touched byte would cost 2 MB */
    allocation->mapped_bytes = total;
  }
  if (!storage) return false;
  allocation->storage = storage;
  allocation->data = memory ?: storage;
  allocation->written = (uint8_t *)storage + data_bytes;
  allocation->notes = (void *)(allocation->written + padded);
  allocation->pages = (void *)(allocation->written + padded + note_bytes);
  allocation->page_written = (uint8_t *)(allocation->pages + pages);
  allocation->page_touched = allocation->page_written + pages;
  return true;
}

static bool make_room(sim_context *context) {
  if (next_index(context) < context->allocation_capacity) return true;
  size_t capacity = context->allocation_capacity ? 2 * context->allocation_capacity : 64;
  sim_allocation **larger =
      capacity > MAX_ALLOCATIONS ? NULL : realloc(context->allocations, capacity * sizeof *larger);
  if (!larger) return false;
  context->allocations = larger;
  context->allocation_capacity = capacity;
  return true;
}

static sim_allocation *place_allocation(sim_context *context, uint64_t bytes, const char *name,
                                        bool on_host, void *memory) {
  if (bytes >= MIDDLE || !make_room(context)) return NULL;
  size_t name_bytes = strlen(name) + 1;
  sim_allocation *allocation = calloc(1, sizeof *allocation + name_bytes);
  if (!allocation) return NULL;
  allocation->base = sim_next_address(context);
  allocation->bytes = bytes;
  allocation->on_host = on_host;
  allocation->index = next_index(context);
  allocation->name = memcpy(allocation->own_name, name, name_bytes);
  if (!map_storage(allocation, memory)) {
    free(allocation);
    return NULL;
  }
  context->allocation_count += allocation->index == context->allocation_count;
  context->allocations[context->newest_allocation = allocation->index] = allocation;
  return allocation;
}

static sim_allocation *add_allocation(sim_context *context, uint64_t bytes, const char *name,
                                      bool on_host, void *memory) {
  uint64_t capacity = context->config.memory_bytes;
  if (capacity && bytes > capacity - context->allocated_bytes) return NULL;
  sim_allocation *allocation = place_allocation(context, bytes, name, on_host, memory);
  if (allocation) context->allocated_bytes += bytes;
  return allocation;
}

sim_allocation *sim_new_heap_allocation(sim_context *context, uint64_t bytes) {
  sim_allocation *allocation = place_allocation(context, bytes, "the device heap", false, NULL);
  if (allocation) allocation->is_heap = true;
  return allocation;
}

sim_allocation *sim_new_allocation(sim_context *context, uint64_t bytes, const char *name) {
  return add_allocation(context, bytes, name, false, NULL);
}

sim_allocation *sim_new_borrowed_allocation(sim_context *context, void *memory, uint64_t bytes,
                                            const char *name) {
  sim_allocation *allocation = add_allocation(context, bytes, name, false, memory);
  if (allocation) allocation->borrowed = true;
  return allocation;
}

sim_allocation *sim_new_host_allocation(sim_context *context, void *memory, uint64_t bytes,
                                        const char *name) {
  sim_allocation *allocation = add_allocation(context, bytes, name, true, memory);
  if (!allocation) return NULL;
  allocation->base = (uintptr_t)allocation->data;
  allocation->next_on_host = context->host_allocations;
  sim_mark_written(allocation, 0, bytes); /* the host's stores cannot be seen */
  return context->host_allocations = allocation;
}

void sim_release_allocation(sim_context *context, sim_allocation *allocation) {
  context->allocations[allocation->index] = NULL;
  if (allocation->on_host) {
    sim_allocation **link = &context->host_allocations;
    while (*link != allocation) link = &(*link)->next_on_host;
    *link = allocation->next_on_host;
  }
  if (!allocation->is_heap)
    context->allocated_bytes -= allocation->bytes + allocation->dormant_bytes;
  if (allocation->mapped_bytes) {
    munmap(allocation->storage, allocation->mapped_bytes);
  } else {
    free(allocation->storage);
  }
  free(allocation);
}

void sim_free_owned(sim_context *context, const sim_module *owner) {
  for (size_t i = 0; i < context->allocation_count; i++) {
    sim_allocation *allocation = context->allocations[i];
    if (allocation && allocation->owner == owner) sim_release_allocation(context, allocation);
  }
}

sim_status sim_refuse_allocation(sim_context *context, uint64_t bytes, const char *name) {
  if (next_index(context) == MAX_ALLOCATIONS) {
    return sim_refuse(context, SIM_NO_MEMORY, "no address for '%s': all %d are in use", name,
                      MAX_ALLOCATIONS);
  }
  return sim_refuse(context, SIM_NO_MEMORY,
                    "no memory for the %lu bytes of '%s': %lu of the device's %lu are in use",
                    bytes, name, context->allocated_bytes, context->config.memory_bytes);
}

sim_status sim_alloc(sim_context *context, uint64_t bytes, const char *name, uint64_t *address) {
  if (context->fault) return context->fault;
  if (!name) name = "unnamed";
  const sim_allocation *allocation = sim_new_allocation(context, bytes, name);
  if (!allocation) return sim_refuse_allocation(context, bytes, name);
  *address = allocation->base;
  return SIM_OK;
}

sim_status sim_map_host(sim_context *context, void *memory, uint64_t bytes, const char *name) {
  if (context->fault) return context->fault;
  if ((uintptr_t)memory % 16 || !((uintptr_t)memory >> SIM_ALLOCATION_SHIFT))
    return sim_refuse(context, SIM_INVALID, "host memory at %p cannot be mapped", memory);
  return sim_new_host_allocation(context, memory, bytes, name)
             ? SIM_OK
             : sim_refuse(context, SIM_NO_MEMORY, "no memory to map the %lu bytes of '%s'", bytes,
                          name);
}

sim_status sim_free(sim_context *context, uint64_t address) {
  sim_allocation *allocation = sim_nearest_allocation(context, address);
  /* After a fault the memory is still given back. */
  sim_status status = allocation && allocation->dormant_bytes ? SIM_OK : sim_synchronize(context);
  allocation = sim_nearest_allocation(context, address); /* that work may have freed it */
  if (allocation && allocation->base == address && !allocation->owner) {
    sim_release_allocation(context, allocation);
  } else if (address && !status) {
    return sim_refuse(context, SIM_INVALID, "0x%lx is not the start of an allocation", address);
  }
  return status;
}

sim_status sim_find_range(sim_context *context, uint64_t address, uint64_t bytes,
                          sim_allocation **allocation) {
  const sim_allocation *found = *allocation = sim_nearest_allocation(context, address);
  if (!found) return sim_refuse(context, SIM_INVALID, "address 0x%lx is in no allocation", address);
  if (found->is_heap)
    return sim_refuse(context, SIM_INVALID,
                      "0x%lx is from device malloc, which only kernels may use", address);
  uint64_t offset = address - found->base;
  const uint64_t size = found->bytes + found->dormant_bytes;
  if (offset > size || bytes > size - offset) {
    return sim_refuse(context, SIM_INVALID,
                      "%lu bytes at offset %ld do not fit the %lu bytes of '%s'", bytes,
                      (int64_t)offset, size, found->name);
  }
  return SIM_OK;
}

bool sim_holds(sim_context *context, uint64_t address, uint64_t bytes) {
  sim_allocation *allocation = NULL;
  return sim_find_range(context, address, bytes, &allocation) == SIM_OK;
}

void sim_mark_written(sim_allocation *allocation, uint64_t offset, uint64_t bytes) {
  for (uint64_t end = offset + bytes, step = 0; offset < end; offset += step) {
    step = sim_bytes_in_page(offset, end);
    allocation->page_touched[offset / SIM_PAGE_BYTES] = true;
    uint8_t *whole = &allocation->page_written[offset / SIM_PAGE_BYTES];
    if (offset % SIM_PAGE_BYTES == 0 && step == sim_bytes_in_page(offset, allocation->bytes))
      *whole = true;
    if (!*whole) memset(allocation->written + offset, UINT8_MAX, step);
  }
}

void sim_discard_contents(sim_allocation *allocation) {
  if (allocation->on_host ||
      (allocation->mapped_bytes &&
       !madvise(allocation->storage, allocation->mapped_bytes, MADV_DONTNEED)))
    return;
  memset(allocation->data, 0, allocation->bytes);
  memset(allocation->written, 0, allocation->bytes);
  memset(allocation->page_written, 0, allocation->bytes / SIM_PAGE_BYTES + 1);
}

void sim_fill_range(sim_allocation *allocation, uint64_t offset, uint8_t value, uint64_t bytes) {
  sim_mark_written(allocation, offset, bytes);
  uint64_t first = sim_align_up(offset, SIM_PAGE_BYTES);
  uint64_t last = (offset + bytes) / SIM_PAGE_BYTES * SIM_PAGE_BYTES;
  bool dropped = !value && allocation->mapped_bytes && allocation->data == allocation->storage &&
                 !allocation->on_host && first < last && /* a dropped page reads as zeros */
                 madvise(allocation->data + first, last - first, MADV_DONTNEED) == 0;
  memset(allocation->data + offset, value, dropped ? first - offset : bytes);
  if (dropped) memset(allocation->data + last, 0, offset + bytes - last);
}

void sim_track_each_byte(sim_allocation *allocation, uint64_t offset) {
  uint64_t start = offset - offset % SIM_PAGE_BYTES;
  uint8_t *whole = &allocation->page_written[offset / SIM_PAGE_BYTES];
  if (!*whole) return;
  memset(allocation->written + start, UINT8_MAX, sim_bytes_in_page(start, allocation->bytes));
  *whole = false;
}

static void copy_within_pages(sim_allocation *target, uint64_t to, const sim_allocation *source,
                              uint64_t from, uint64_t bytes) {
  sim_track_each_byte(target, to);
  target->page_touched[to / SIM_PAGE_BYTES] = true;
  if (source->has_notes) target->has_notes = true;
  for (uint64_t i = 0; target->has_notes && i < bytes; i++) {
    if (source->written[from + i] != UINT8_MAX)
      target->notes[(to + i) / SIM_NOTED_BYTES] = source->notes[(from + i) / SIM_NOTED_BYTES];
  }
  memmove(target->written + to, source->written + from, bytes);
}

void sim_copy_range(sim_allocation *target, uint64_t to, sim_allocation *source, uint64_t from,
                    uint64_t bytes) {
  memmove(target->data + to, source->data + from, bytes);
  if (!target->on_host) sim_copy_written(target, to, source, from, bytes);
}

void sim_copy_written(sim_allocation *target, uint64_t to, const sim_allocation *source,
                      uint64_t from, uint64_t bytes) {
  for (uint64_t end = to + bytes, step = 0; to < end; to += step, from += step) {
    step = sim_bytes_in_page(from, from + sim_bytes_in_page(to, end));
    if (source->page_written[from / SIM_PAGE_BYTES]) {
      sim_mark_written(target, to, step);
    } else {
      copy_within_pages(target, to, source, from, step);
    }
  }
}

uint64_t sim_find_byte(const sim_allocation *allocation, uint64_t at, uint64_t end,
                       bool unwritten) {
  const uint8_t passed = unwritten ? UINT8_MAX : 0;
  while (at < end) {
    const uint64_t page = at / SIM_PAGE_BYTES;
    const uint64_t stop = at + sim_bytes_in_page(at, end);
    if (!unwritten && !allocation->page_touched[page]) {
      const uint8_t *next =
          memchr(allocation->page_touched + page, true, (end - 1) / SIM_PAGE_BYTES - page + 1);
      at = next ? (uint64_t)(next - allocation->page_touched) * SIM_PAGE_BYTES : end;
      continue;
    }
    if (allocation->page_written[page] || !allocation->page_touched[page]) {
      if (allocation->page_written[page] != unwritten) return at;
    } else if (allocation->written[at] != passed ||
               memcmp(allocation->written + at, allocation->written + at + 1, stop - at - 1) != 0) {
      while (allocation->written[at] == passed) at++;
      return at;
    }
    at = stop;
  }
  return end;
}

uint64_t sim_first_written(sim_context *context, uint64_t address, uint64_t bytes) {
  sim_allocation *allocation = NULL;
  if (!bytes || sim_find_range(context, address, bytes, &allocation)) return 0;
  const uint64_t start = address - allocation->base;
  return sim_find_byte(allocation, start, start + bytes, false) - start;
}

uint64_t sim_first_unwritten(sim_context *context, uint64_t address, uint64_t bytes) {
  sim_allocation *allocation = NULL;
  if (!bytes || sim_find_range(context, address, bytes, &allocation)) return 0;
  const uint64_t start = address - allocation->base;
  return sim_find_byte(allocation, start, start + bytes, true) - start;
}
