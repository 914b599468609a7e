/* alloc and dealloc. Both make the warp wait: for free columns, and in a pair for the other block's
 * warp. The blocks that share a multiprocessor share its columns. */
#include "harness/sim/tensor_memory/allocation.h"

#include "harness/sim/tensor_memory/tcgen05.h"

enum { ALLOCATES, FREES };
enum { NO_ROOM = SIM_COLUMNS };

void sim_start_tensor_memory(sim_worker *worker, sim_block *block) {
  if (!block->tensor_memory)
    block->tensor_memory = sim_worker_allocate(worker, sizeof *block->tensor_memory);
  sim_tensor_memory *memory = block->tensor_memory;
  memory->allocated = memory->last_size = memory->issuer_count = 0;
  memory->relinquished = false;
}

void sim_check_tensor_memory_freed(const sim_block *exiting) {
  const sim_tensor_memory *memory = exiting->tensor_memory;
  if (!memory->allocated) return;
  memory->allocator->op = memory->last_allocation;
  sim_fault(memory->allocator, 0, SIM_TRAP,
            "the block exits with %d columns of tensor memory that no tcgen05.dealloc has freed",
            __builtin_popcount(memory->allocated) * SIM_COLUMN_UNIT);
}

static uint32_t multiprocessors(const sim_run *run) {
  return (uint32_t)run->context->config.multiprocessors ?: 1;
}

/* What the blocks of other running clusters hold on this one's multiprocessor. Clusters are dealt
 * out to the multiprocessors in turn. */
static uint32_t held_by_others(const sim_cluster *own) {
  const sim_run *run = own->worker->run;
  const uint32_t places = multiprocessors(run) / run->blocks ?: 1;
  uint32_t held = 0;
  for (const sim_cluster *other = own->worker->clusters; other; other = other->next) {
    if (other == own || !other->running || other->place % places != own->place % places) continue;
    for (uint32_t rank = 0; rank < run->blocks; rank++)
      held |= other->blocks[rank].tensor_memory->allocated;
  }
  return held;
}

/* Blocks that never talk run one after another here. On a card, those of later waves would find the
 * first columns taken, so they get others. */
static uint32_t first_choice(const sim_warp *warp, uint32_t columns) {
  const sim_run *run = warp->run;
  if (run->function->communicates) return 0;
  const uint64_t each =
      sim_resident_blocks(&run->context->config, run->call) / multiprocessors(run);
  const uint64_t wave = warp->cluster->index * run->blocks / multiprocessors(run);
  return (uint32_t)(wave % each * columns % SIM_COLUMNS);
}

static uint32_t find_room(const sim_warp *warp, uint32_t held) {
  const uint32_t columns = warp->awaited;
  const uint32_t first = first_choice(warp, columns);
  for (uint32_t step = 0; step < SIM_COLUMNS; step += columns) {
    const uint32_t column = (first + step) % SIM_COLUMNS;
    if (!(held & sim_units_of(column, columns))) return column;
  }
  return NO_ROOM;
}

/* The warp of the pair's other block that waits at the same kind of instruction, or NULL. Outside a
 * pair, a warp is its own partner. */
static sim_warp *partner_of(const sim_warp *warp) {
  if (warp->run->function->tensor_group == 1) return (sim_warp *)warp;
  const sim_block *peer = &warp->cluster->blocks[warp->block->rank ^ 1];
  for (sim_warp *other = peer->warps; other < peer->warps + warp->run->block_warps; other++) {
    if (other->wait == SIM_AT_TENSOR_MEMORY && other->op->variant == warp->op->variant)
      return other;
  }
  return NULL;
}

static void take_columns(sim_warp *warp, uint32_t column) {
  sim_tensor_memory *memory = warp->block->tensor_memory;
  memory->allocated |= sim_units_of(column, warp->awaited);
  memory->last_allocation = warp->op;
  memory->allocator = warp;
  sim_make_fresh(memory, column, warp->awaited);
  const sim_access access =
      sim_agent_access(warp, 0, warp->collective_agent, warp->time, SIM_ACCESS_WRITE);
  sim_write_piece(warp, &access, sim_operand_address(warp, 0, warp->op->space, warp->op->in, 0),
                  sizeof column, &(sim_piece){{column}, {UINT32_MAX}});
}

static uint32_t freed_address(const sim_warp *warp) { return warp->slots[warp->op->in[0]][0]; }

static void free_columns(sim_warp *warp, sim_warp *partner) {
  const uint32_t column = freed_address(warp);
  if (freed_address(partner) != column) {
    sim_fault(warp, 0, SIM_TRAP, "it frees from column %u, and the pair's other block from %u",
              column, freed_address(partner));
  }
  sim_check_unused(warp, warp->block, column, warp->awaited);
  if (partner != warp) {
    sim_check_unused(partner, partner->block, column, warp->awaited);
    sim_check_unused(warp, partner->block, column, warp->awaited);
    sim_check_unused(partner, warp->block, column, warp->awaited);
  }
  warp->block->tensor_memory->allocated &= ~sim_units_of(column, warp->awaited);
  partner->block->tensor_memory->allocated &= ~sim_units_of(column, warp->awaited);
}

bool sim_finish_allocation(sim_warp *warp) {
  sim_warp *partner = partner_of(warp);
  if (!partner) return false;
  if (partner->awaited != warp->awaited) {
    sim_fault(warp, 0, SIM_TRAP, "it names %u columns, and the pair's other block %u",
              warp->awaited, partner->awaited);
  }
  if (warp->op->variant == FREES) {
    free_columns(warp, partner);
  } else {
    const uint32_t column =
        find_room(warp, warp->block->tensor_memory->allocated | held_by_others(warp->cluster));
    if (column == NO_ROOM) return false;
    take_columns(warp, column);
    if (partner != warp) take_columns(partner, column);
  }
  warp->wait = partner->wait = SIM_RUNNABLE;
  warp->cluster->progressed = true;
  return true;
}

bool sim_waits_for_other_clusters(const sim_warp *warp) {
  return warp->wait == SIM_AT_TENSOR_MEMORY && warp->op->variant == ALLOCATES && partner_of(warp) &&
         find_room(warp, warp->block->tensor_memory->allocated) != NO_ROOM;
}

void sim_describe_allocation_wait(sim_text *text, const sim_warp *warp) {
  if (!partner_of(warp)) {
    sim_text_add(text, "for a warp of the pair's other block to do the same");
    return;
  }
  sim_text_add(text, "for %u columns of tensor memory, of whose %d the block holds %d",
               warp->awaited, SIM_COLUMNS,
               __builtin_popcount(warp->block->tensor_memory->allocated) * SIM_COLUMN_UNIT);
  const int others = __builtin_popcount(held_by_others(warp->cluster)) * SIM_COLUMN_UNIT;
  sim_text_add(text, others ? " and others on its multiprocessor %d," : ",", others);
}

static uint32_t column_count(sim_warp *warp, const sim_instruction *op, sim_lanes lanes) {
  sim_require_uniform(warp, lanes, op->in_count);
  sim_group_of(warp, 0);
  const uint32_t columns = warp->slots[op->in[op->in_count - 1]][0];
  if (columns < SIM_COLUMN_UNIT || columns > SIM_COLUMNS || columns & (columns - 1)) {
    sim_fault(warp, 0, SIM_TRAP, "%u columns are no power of 2 from %d to %d", columns,
              SIM_COLUMN_UNIT, SIM_COLUMNS);
  }
  return columns;
}

static void allocate(sim_warp *warp, const sim_instruction *op, sim_lanes lanes) {
  sim_tensor_memory *memory = warp->block->tensor_memory;
  const uint32_t columns = column_count(warp, op, lanes);
  sim_require_alignment(warp, 0, sim_own_shared_address(warp, 0, op->in, 0), sizeof columns);
  if (memory->relinquished)
    sim_fault(warp, 0, SIM_TRAP, "it comes after the block's tcgen05.relinquish_alloc_permit");
  if (memory->last_size && columns > memory->last_size) {
    sim_fault(warp, 0, SIM_TRAP, "its %u columns are more than the %u of an earlier allocation",
              columns, memory->last_size);
  }
  memory->last_size = columns;
  sim_converge(warp, lanes);
  sim_suspend(warp, SIM_AT_TENSOR_MEMORY, columns);
}

static void release(sim_warp *warp, const sim_instruction *op, sim_lanes lanes) {
  const uint32_t columns = column_count(warp, op, lanes);
  const uint32_t address = freed_address(warp);
  if (address % SIM_COLUMN_UNIT || address > SIM_COLUMNS - columns ||
      sim_units_of(address, columns) & ~warp->block->tensor_memory->allocated) {
    sim_fault(warp, 0, SIM_TRAP, "the block has not allocated %u columns at address 0x%x", columns,
              address);
  }
  sim_suspend(warp, SIM_AT_TENSOR_MEMORY, columns);
}

static void relinquish(sim_warp *warp, const sim_instruction *op, sim_lanes lanes) {
  (void)op;
  sim_require_whole_warp(warp, lanes);
  warp->block->tensor_memory->relinquished = true;
}

void sim_decode_relinquish(sim_decoder *decoder) {
  sim_need_group(decoder);
  sim_need_sync_aligned(decoder);
  sim_effect(decoder, relinquish);
}

static void decode_count(sim_decoder *decoder, int variant) {
  sim_need_group(decoder);
  sim_need_sync_aligned(decoder);
  sim_need(decoder, "b32");
  sim_input(decoder, SIM_U32);
  decoder->op->variant = (uint8_t)variant;
  sim_effect(decoder, variant == ALLOCATES ? allocate : release);
}

void sim_decode_allocation(sim_decoder *decoder) {
  decoder->op->space = sim_take(decoder, "shared::cta") ? SIM_SHARED : SIM_GENERIC;
  sim_address(decoder, &decoder->op->space);
  decode_count(decoder, ALLOCATES);
}

void sim_decode_release(sim_decoder *decoder) {
  sim_input(decoder, SIM_U32);
  decode_count(decoder, FREES);
}
