/* Device memory. Pages that nothing touches cost nothing, and neither does their bookkeeping. */
#ifndef HARNESS_SIM_CONTEXT_ALLOCATION_H
#define HARNESS_SIM_CONTEXT_ALLOCATION_H

#include <stdatomic.h>

#include "harness/sim/ptx/program.h"

enum { SIM_PAGE_BYTES = 4096, SIM_NOTED_BYTES = 16 };

typedef struct sim_page sim_page;
typedef struct sim_usage sim_usage; /* see streams/uses.h */

typedef struct sim_allocation {
  uint64_t base, bytes;
  uint64_t dormant_bytes; /* outside its lifetime its size is here, and `bytes` is 0 */
  _Atomic(sim_usage *) usage;
  uint8_t *data;
  uint8_t *written;          /* all ones for each byte that has been, unless its page says so */
  uint8_t *page_written;     /* the whole page has been */
  uint8_t *page_touched;     /* some of the page may have been */
  atomic_uchar member_sizes; /* see unwritten/members.h */
  uint16_t *notes; /* for each SIM_NOTED_BYTES, the context's note on its unwritten ones, or 0 */
  atomic_bool has_notes;
  const sim_module *owner;
  bool read_only, on_host, is_heap;
  bool borrowed; /* `data` is the caller's; see borrowed.h */
  size_t index;
  struct sim_allocation *next_on_host;
  void *storage;
  size_t mapped_bytes;
  /* For the running kernel; see checks/global.h. */
  _Atomic(sim_page *) *pages;
  atomic_uchar use;
  struct sim_allocation *next_used;
  const char *name; /* its own, or an alias */
  char own_name[];
} sim_allocation;

/* Device addresses start above the host's, which end at 2^47. */
enum { SIM_HOST_SLOTS = 1 << (47 - SIM_ALLOCATION_SHIFT) };
static inline uint64_t sim_allocation_index(uint64_t address) {
  return (address >> SIM_ALLOCATION_SHIFT) - SIM_HOST_SLOTS;
}

static inline uint64_t sim_bytes_in_page(uint64_t offset, uint64_t end) {
  uint64_t room = SIM_PAGE_BYTES - offset % SIM_PAGE_BYTES;
  return room < end - offset ? room : end - offset;
}

/* The address that the next allocation will get. None is soon reused, so stale pointers are seen.
 */
uint64_t sim_next_address(const sim_context *context);
sim_allocation *sim_new_allocation(sim_context *context, uint64_t bytes, const char *name);
/* One whose address is that of its data: `memory`, or with NULL its own. */
sim_allocation *sim_new_host_allocation(sim_context *context, void *memory, uint64_t bytes,
                                        const char *name);
/* One with a device address, whose data is `memory`. */
sim_allocation *sim_new_borrowed_allocation(sim_context *context, void *memory, uint64_t bytes,
                                            const char *name);
/* The addresses of context/heap.h. They take none of the device's capacity. */
sim_allocation *sim_new_heap_allocation(sim_context *context, uint64_t bytes);
/* No queued task may use it. */
void sim_release_allocation(sim_context *context, sim_allocation *allocation);
/* Sets the message, for an allocation that could not be made. */
sim_status sim_refuse_allocation(sim_context *context, uint64_t bytes, const char *name);
/* Frees a module's variables, or with NULL everything that the caller allocated. */
void sim_free_owned(sim_context *context, const sim_module *owner);
/* The allocation nearest to an address, which may lie outside it. */
sim_allocation *sim_nearest_allocation(const sim_context *context, uint64_t address);
/* Refuses a range that is not within one allocation. */
sim_status sim_find_range(sim_context *context, uint64_t address, uint64_t bytes,
                          sim_allocation **allocation);
void sim_mark_written(sim_allocation *allocation, uint64_t offset, uint64_t bytes);
/* The first offset in [at, end) whose byte has an unwritten bit, or else a written one; or `end`.
 */
uint64_t sim_find_byte(const sim_allocation *allocation, uint64_t at, uint64_t end, bool unwritten);
/* Makes device memory unwritten again. */
void sim_discard_contents(sim_allocation *allocation);
/* Makes `written` say it for the page at `offset`, so that bytes there can become unwritten. */
void sim_track_each_byte(sim_allocation *allocation, uint64_t offset);
/* The ranges of these two have been checked. */
void sim_fill_range(sim_allocation *allocation, uint64_t offset, uint8_t value, uint64_t bytes);
void sim_copy_range(sim_allocation *target, uint64_t to, sim_allocation *source, uint64_t from,
                    uint64_t bytes);
/* A copy of unwritten memory is unwritten, and has the same notes. This leaves the data alone. */
void sim_copy_written(sim_allocation *target, uint64_t to, const sim_allocation *source,
                      uint64_t from, uint64_t bytes);

#endif
