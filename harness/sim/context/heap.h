/* The heap of device malloc. It is one large allocation, in which blocks lie apart and no address
 * is used twice, so that an overrun or a stale pointer is in no block. */
#ifndef HARNESS_SIM_CONTEXT_HEAP_H
#define HARNESS_SIM_CONTEXT_HEAP_H

#include "harness/sim/context/context.h"

enum { SIM_HEAP_ALIGNMENT = 16 };

typedef struct {
  uint64_t address, bytes;
  size_t freed_before; /* the number of the block that the launch freed before it, or 0 */
  bool is_freed;
} sim_heap_block;

/* Sets `address`, to 0 if the heap's limit leaves no room. Fails if the simulator has none. */
bool sim_heap_allocate(sim_context *context, uint64_t bytes, uint64_t alignment, uint64_t *address);
void sim_heap_release(sim_heap *heap, sim_heap_block *block);
/* The block nearest to an address in the heap, freed or not. NULL if there are none. */
sim_heap_block *sim_heap_nearest(const sim_heap *heap, uint64_t address);
/* Whether the bytes lie within one block that is not freed. */
bool sim_heap_holds(const sim_heap *heap, uint64_t address, uint64_t bytes);
void sim_describe_heap_address(sim_text *text, const sim_heap *heap, uint64_t address);

/* Keeps what a launch has allocated and freed, or undoes that. These two take NULL. */
void sim_heap_end_launch(sim_heap *heap, bool undo);
void sim_heap_destroy(sim_heap *heap);

#endif
