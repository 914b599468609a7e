/* Device memory whose bytes lie in the caller's own memory, as a tensor's storage does.
 *
 * Such a buffer has a device address like any other, far from the rest, so an overrun never lands
 * in a neighbour. The caller reads and writes the bytes directly. The simulator cannot see that, so
 * the caller tells it which of them are written, and which work on a stream has used them.
 *
 * None of these calls runs queued work, or orders any. */
#ifndef HARNESS_SIM_BORROWED_H
#define HARNESS_SIM_BORROWED_H

#include "harness/sim/sim.h"

/* It starts unwritten, and the memory is not touched. */
sim_status sim_borrow(sim_context *context, void *memory, uint64_t bytes, const char *name,
                      uint64_t *address);
/* No queued work may use it. */
sim_status sim_give_back(sim_context *context, uint64_t address);
/* The start of the buffer that an address lies in or near, or 0. */
uint64_t sim_buffer_near(const sim_context *context, uint64_t address);
/* Reports use this name for the buffer near `address`, until NULL is given. It is not copied. */
void sim_alias_buffer(sim_context *context, uint64_t address, const char *alias);

/* What launches write to global memory between these two is undone, with its state. */
void sim_begin_undoable(sim_context *context);
void sim_undo(sim_context *context);
/* Counts the pages that sim_undo would restore, and gives the addresses of as many as fit. Pages
 * have 4,096 bytes, from a buffer's start. */
size_t sim_undoable_pages(const sim_context *context, uint64_t *addresses, size_t capacity);

enum { SIM_REGION_RANK = 64 };

/* A view within one buffer. Elements are counted in row-major order, and may overlap. */
typedef struct {
  uint64_t address; /* of the first element */
  int64_t element_bytes, rank;
  const int64_t *shape, *stride_bytes;
} sim_region;

/* The rest give SIM_INVALID for a region that leaves its buffer. */

typedef enum {
  SIM_WRITTEN,
  SIM_UNWRITTEN,
  SIM_POISONED, /* unwritten, and filled with ones: a NaN in every floating-point type */
} sim_contents;

sim_status sim_mark_region(sim_context *context, const sim_region *region, sim_contents contents);
/* Finds the first element with any bit that is unwritten, or else written; -1 if there is none. */
sim_status sim_find_element(sim_context *context, const sim_region *region, bool unwritten,
                            int64_t *index);
/* For a copy that the caller has made between two regions of one shape, which do not overlap. */
sim_status sim_copy_state(sim_context *context, const sim_region *target, const sim_region *source);
/* A mask has a byte for each element, which is not 0 if it is unwritten. */
sim_status sim_read_mask(sim_context *context, const sim_region *region, uint8_t *mask);
sim_status sim_write_mask(sim_context *context, const sim_region *region, const uint8_t *mask);

/* SIM_UNINITIALIZED if any element is unwritten. `reader` is for the report. */
sim_status sim_require_written(sim_context *context, const sim_region *region, const char *reader);
/* For a view that leaves the device: its unwritten bits become ones. SIM_UNINITIALIZED if a kernel
 * stored some of them, since a tensor has no padding. */
sim_status sim_hand_over_region(sim_context *context, const sim_region *region);

/* Within a sim_call: that task reads or writes the region, which may race with another stream. */
sim_status sim_use_region(sim_context *context, const sim_region *region, bool writes);

#endif
