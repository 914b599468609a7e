#include "harness/sim/context/heap.h"

#include <stdlib.h>

enum { LEAST_GAP = 128, GREATEST_GAP = 64 << 10 };
#define SPARE_ADDRESSES (UINT64_C(1) << 32)

typedef struct {
  size_t count;
  uint64_t live_bytes;
  uint64_t end; /* the offset past the last block and its gap */
} usage;

struct sim_heap {
  const sim_allocation *memory;
  sim_heap_block *blocks; /* in the order of their addresses; reports number them from 1 */
  size_t capacity, last_freed;
  usage now, before_launch;
};

void sim_set_device_limits(sim_context *context, uint64_t heap_bytes, uint64_t stack_bytes) {
  context->heap_limit = heap_bytes;
  context->stack_limit = stack_bytes;
}

bool sim_has_heap(const sim_context *context) { return context->heap; }

/* A block has one on each side. */
static uint64_t gap_beside(uint64_t bytes) {
  return bytes < LEAST_GAP ? LEAST_GAP : bytes < GREATEST_GAP ? bytes : GREATEST_GAP;
}

static uint64_t charged(uint64_t bytes) { return sim_align_up(bytes ?: 1, SIM_HEAP_ALIGNMENT); }

static sim_heap *open_heap(sim_context *context) {
  if (!context->heap) context->heap = calloc(1, sizeof *context->heap);
  sim_heap *heap = context->heap;
  if (heap && !heap->memory)
    heap->memory = sim_new_heap_allocation(context, 2 * context->heap_limit + SPARE_ADDRESSES);
  return heap && heap->memory ? heap : NULL;
}

static bool make_room(sim_heap *heap) {
  if (heap->now.count < heap->capacity) return true;
  const size_t capacity = 2 * heap->capacity + 64;
  sim_heap_block *larger = realloc(heap->blocks, capacity * sizeof *larger);
  if (!larger) return false;
  heap->blocks = larger;
  heap->capacity = capacity;
  return true;
}

bool sim_heap_allocate(sim_context *context, uint64_t bytes, uint64_t alignment,
                       uint64_t *address) {
  sim_heap *heap = open_heap(context);
  *address = 0;
  if (!heap || !make_room(heap)) return false;
  if (bytes > context->heap_limit || alignment > context->heap_limit ||
      heap->now.live_bytes + charged(bytes) > context->heap_limit)
    return true;
  const uint64_t base = heap->memory->base;
  const uint64_t start = sim_align_up(base + heap->now.end + gap_beside(bytes), alignment);
  if (start + bytes > base + heap->memory->bytes) return false;
  heap->blocks[heap->now.count++] = (sim_heap_block){.address = *address = start, .bytes = bytes};
  heap->now.live_bytes += charged(bytes);
  heap->now.end = start - base + bytes + gap_beside(bytes);
  return true;
}

void sim_heap_release(sim_heap *heap, sim_heap_block *block) {
  block->is_freed = true;
  block->freed_before = heap->last_freed;
  heap->last_freed = (size_t)(block - heap->blocks) + 1;
  heap->now.live_bytes -= charged(block->bytes);
}

sim_heap_block *sim_heap_nearest(const sim_heap *heap, uint64_t address) {
  if (!heap->now.count) return NULL;
  size_t low = 0;
  for (size_t high = heap->now.count; high - low > 1;) {
    const size_t middle = (low + high) / 2;
    *(heap->blocks[middle].address <= address ? &low : &high) = middle;
  }
  sim_heap_block *block = &heap->blocks[low];
  const bool is_nearer_next =
      low + 1 < heap->now.count && address > (block->address + block->bytes + block[1].address) / 2;
  return block + is_nearer_next;
}

bool sim_heap_holds(const sim_heap *heap, uint64_t address, uint64_t bytes) {
  const sim_heap_block *block = sim_heap_nearest(heap, address);
  return block && !block->is_freed && address >= block->address &&
         address + bytes <= block->address + block->bytes;
}

void sim_describe_heap_address(sim_text *text, const sim_heap *heap, uint64_t address) {
  const sim_heap_block *block = sim_heap_nearest(heap, address);
  if (!block) {
    sim_text_add(text, "address 0x%lx, in the empty device heap", address);
    return;
  }
  sim_text_add(text, "%s 'device malloc #%td' (%lu bytes) at offset %ld",
               block->is_freed ? "freed" : "global", block - heap->blocks + 1, block->bytes,
               (int64_t)(address - block->address));
}

void sim_heap_end_launch(sim_heap *heap, bool undo) {
  if (!heap) return;
  for (size_t next = heap->last_freed; undo && next; next = heap->blocks[next - 1].freed_before)
    heap->blocks[next - 1].is_freed = false;
  heap->last_freed = 0;
  if (undo) heap->now = heap->before_launch;
  heap->before_launch = heap->now;
}

void sim_heap_destroy(sim_heap *heap) {
  if (heap) free(heap->blocks);
  free(heap);
}
