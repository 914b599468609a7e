/* An idle card, which computes nothing, so that a run's time is the host's alone. Its memory is a
 * list of what was written. A large upload is not copied: it must stay on the host while in use. */
#include <stdlib.h>
#include <string.h>

#include "harness/devices/cuda/driver/memory.h"
#include "tests/standin/standin.h"

enum { MOST_COPIED_BYTES = 1 << 20 };

typedef struct idle_write idle_write;

struct idle_write {
  idle_write *earlier;
  uint64_t start, end;
  const char *source; /* NULL for a fill */
  uint8_t value;
  char copy[];
};

typedef struct idle_allocation {
  struct idle_allocation *next;
  CUcontext context;
  uint64_t address;
  idle_write *writes;
} idle_allocation;

static idle_allocation *allocations;

bool standin_is_idle(void) { return standin_number("STANDIN_IDLE", 0) != 0; }

/* Notes an upload or, without a `source`, a fill. */
static void idle_add(idle_write **writes, uint64_t start, uint64_t bytes, const void *source,
                     uint8_t value) {
  const uint64_t copied = source && bytes <= MOST_COPIED_BYTES ? bytes : 0;
  idle_write *added = malloc(sizeof *added + copied);
  if (!added) abort();
  *added = (idle_write){*writes, start, start + bytes, source, value};
  if (copied) added->source = memcpy(added->copy, source, copied);
  *writes = added;
}

static void idle_read(const idle_write *writes, uint64_t start, uint64_t bytes, char *target) {
  for (const uint64_t end = start + bytes; start < end;) {
    /* The latest write that holds `start` counts, up to where a later one begins. */
    uint64_t stop = end;
    const idle_write *found = writes;
    for (; found && (start < found->start || start >= found->end); found = found->earlier) {
      if (found->start > start && found->start < stop) stop = found->start;
    }
    if (found && found->end < stop) stop = found->end;
    if (found && found->source) {
      memmove(target, found->source + (start - found->start), stop - start);
    } else {
      memset(target, found ? found->value : 0, stop - start);
    }
    target += stop - start;
    start = stop;
  }
}

static void idle_free(idle_write *writes) {
  while (writes) {
    idle_write *earlier = writes->earlier;
    free(writes);
    writes = earlier;
  }
}

static idle_write **writes_at(uint64_t address) {
  const uint64_t start = memory_region_at(address)->address;
  idle_allocation *found = allocations;
  while (found && (found->context != active || found->address != start)) found = found->next;
  if (found) return &found->writes;
  found = malloc(sizeof *found);
  if (!found) abort();
  *found = (idle_allocation){allocations, active, start, NULL};
  allocations = found;
  return &found->writes;
}

void idle_transfer(const operation *work) {
  const uint64_t target = work->target.address, source = work->source.address,
                 bytes = work->extent.width;
  if (sim_is_device_address(target) == sim_is_device_address(source)) return;
  if (sim_is_device_address(target)) {
    idle_add(writes_at(target), target, bytes, (const void *)source, (uint8_t)work->value);
  } else {
    idle_read(*writes_at(source), source, bytes, (char *)target);
  }
}

void idle_sweep(void) {
  for (idle_allocation **slot = &allocations; *slot;) {
    idle_allocation *old = *slot;
    if (old->context != active || memory_region_at(old->address)) {
      slot = &old->next;
      continue;
    }
    *slot = old->next;
    idle_free(old->writes);
    free(old);
  }
}
