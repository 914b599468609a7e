#include "harness/sim/calls/stack.h"

#include <stdlib.h>

#include "harness/sim/instructions/instructions.h"

enum { GAP = 64, LEAST_ALIGNMENT = 8, GREATEST_ALIGNMENT = 1 << 23 };

struct sim_stack_block {
  sim_stack_block *below;
  uint32_t floor; /* where the gap before it starts */
  uint32_t start, end;
  uint32_t total_bytes; /* with those of the blocks below */
};

static uint32_t ceiling(const sim_stack_block *block) {
  return (uint32_t)sim_align_up(block->end + GAP, GAP);
}

uint32_t sim_next_frame(const sim_warp *warp, uint32_t lane) {
  const sim_stack_block *top = warp->stack_blocks[lane];
  const uint32_t end =
      warp->slots[SIM_SLOT_FRAME][lane] + sim_current_routine(warp, lane)->frame_bytes;
  return top && ceiling(top) > end ? ceiling(top) : end;
}

void sim_pop_stack(sim_warp *warp, uint32_t lane, uint32_t from) {
  while (warp->stack_blocks[lane] && warp->stack_blocks[lane]->floor >= from) {
    sim_stack_block *top = warp->stack_blocks[lane];
    warp->stack_blocks[lane] = top->below;
    free(top);
  }
}

bool sim_stack_holds(const sim_warp *warp, uint32_t lane, uint64_t start, uint64_t end,
                     bool in_frames) {
  const sim_stack_block *block = warp->stack_blocks[lane];
  while (block && end <= block->floor) block = block->below;
  if (!block || start >= ceiling(block)) return in_frames;
  return start >= block->start && end <= block->end;
}

static void put_address(sim_warp *warp, const sim_instruction *op, uint32_t lane,
                        uint32_t address) {
  for (int i = 0; i < op->out_count; i++) {
    warp->slots[op->out[i]][lane] = i ? 0 : address;
    sim_set_unwritten(warp, op->out[i], lane, 0, (sim_origin){0});
  }
}

static uint64_t first_input(const sim_warp *warp, const sim_instruction *op, uint32_t lane) {
  return op->type == SIM_U64 ? sim_wide_input(warp, op->in, lane) : warp->slots[op->in[0]][lane];
}

static void allocate(sim_warp *warp, const sim_instruction *op, sim_lanes lanes) {
  const uint64_t limit = warp->run->context->stack_limit;
  SIM_EACH_LANE(lane, lanes) {
    sim_stack_block *below = warp->stack_blocks[lane];
    const uint64_t bytes = first_input(warp, op, lane);
    const uint32_t floor = sim_next_frame(warp, lane);
    const uint32_t start = (uint32_t)sim_align_up(floor + GAP, UINT32_C(1) << op->count);
    if (bytes > SIM_MAX_STACK_BYTES || start + bytes > SIM_MAX_STACK_BYTES)
      sim_fault(warp, lane, SIM_OUT_OF_BOUNDS, "the stack overflows with %lu more bytes", bytes);
    const uint32_t total = (below ? below->total_bytes : 0) + (uint32_t)bytes;
    if (total > limit) {
      sim_hazard(warp, lane, SIM_OUT_OF_BOUNDS,
                 "alloca has taken %u bytes of a stack of %lu; raise cudaLimitStackSize", total,
                 limit);
    }
    const sim_stack_block block = {below, floor, start, start + (uint32_t)bytes, total};
    sim_reserve_local(warp, sim_lane_bit(lane), floor, block.end);
    sim_stack_block *added = malloc(sizeof *added);
    if (!added) sim_out_of_memory(warp->worker);
    *added = block;
    warp->stack_blocks[lane] = added;
    put_address(warp, op, lane, start);
  }
}

static void save(sim_warp *warp, const sim_instruction *op, sim_lanes lanes) {
  SIM_EACH_LANE(lane, lanes) put_address(warp, op, lane, sim_next_frame(warp, lane));
}

static void restore(sim_warp *warp, const sim_instruction *op, sim_lanes lanes) {
  SIM_EACH_LANE(lane, lanes) {
    const uint64_t saved = first_input(warp, op, lane);
    sim_pop_stack(warp, lane, (uint32_t)saved);
    if (saved != sim_next_frame(warp, lane))
      sim_fault(warp, lane, SIM_TRAP, "0x%lx is not from a stacksave that still holds", saved);
  }
}

static sim_type need_address_type(sim_decoder *decoder) {
  return decoder->op->type = sim_need_type(decoder, SIM_TYPE_BIT(SIM_U32) | SIM_TYPE_BIT(SIM_U64));
}

static void decode_allocate(sim_decoder *decoder) {
  const sim_type type = need_address_type(decoder);
  sim_output(decoder, type);
  sim_input(decoder, type);
  const int64_t alignment = decoder->operand ? sim_immediate(decoder, 0, GREATEST_ALIGNMENT) : 0;
  if (alignment & (alignment - 1)) sim_malformed(decoder, "the alignment is no power of two");
  decoder->op->count =
      (uint8_t)__builtin_ctzll(alignment > LEAST_ALIGNMENT ? alignment : LEAST_ALIGNMENT);
  decoder->function->uses_alloca = true;
  sim_effect(decoder, allocate);
}

static void decode_save(sim_decoder *decoder) {
  sim_output(decoder, need_address_type(decoder));
  sim_effect(decoder, save);
}

static void decode_restore(sim_decoder *decoder) {
  sim_input(decoder, need_address_type(decoder));
  sim_effect(decoder, restore);
}

const sim_opcode sim_stack_opcodes[] = {
    {"alloca", decode_allocate, 0},      /* add a block to the stack, until the function returns */
    {"stacksave", decode_save, 0},       /* d = the top of the stack */
    {"stackrestore", decode_restore, 0}, /* free the blocks above such a top */
    {0},
};
