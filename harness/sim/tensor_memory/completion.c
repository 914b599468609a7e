/* How tcgen05 work becomes known to be over: by a wait for loads and stores, and by a commit for
 * the rest. */
#include "harness/sim/tensor_memory/tcgen05.h"

enum { MASK = 2, WAIT_WORK = 8 };

static void wait_for_accesses(sim_warp *warp, const sim_instruction *op, sim_lanes lanes) {
  sim_require_whole_warp(warp, lanes);
  if (!op->variant) warp->open_load = 0;
  sim_lanes_learn(warp, lanes, op->variant ? sim_store_agent(warp) : sim_load_agent(warp),
                  warp->time++);
  warp->worker->extra_work += WAIT_WORK;
}

void sim_decode_tensor_wait(sim_decoder *decoder, bool for_stores) {
  sim_need_sync_aligned(decoder);
  decoder->op->variant = for_stores;
  sim_effect(decoder, wait_for_accesses);
}

/* It completes nothing, but lets another thread's mma or cp queue up behind this one's. */
static void fence_before(sim_warp *warp, const sim_instruction *op, sim_lanes lanes) {
  (void)op;
  const sim_tensor_memory *memory = warp->block->tensor_memory;
  for (uint32_t i = 0; i < memory->issuer_count; i++) {
    const sim_issuer *issuer = &memory->issuers[i];
    const uint32_t lane = issuer->thread - warp->first_thread;
    if (lane >= SIM_LANES || !(lanes >> lane & 1)) continue;
    sim_lanes_learn(warp, sim_lane_bit(lane),
                    sim_fenced_agent(warp->run, sim_issuer_agent(warp, issuer)), issuer->time);
  }
}

void sim_decode_tensor_fence(sim_decoder *decoder, bool before) {
  sim_effect(decoder, before ? fence_before : sim_run_nothing);
}

static void arrive_when_done(sim_warp *warp, uint32_t lane, uint64_t address) {
  sim_mbarrier *barrier = sim_use_mbarrier(warp, lane, address);
  const sim_issuer *issuer = sim_find_issuer(warp, lane);
  sim_note_late_signal(warp, lane, barrier);
  sim_release(warp, sim_lane_bit(lane), &barrier->gathering);
  if (issuer)
    sim_learn(warp->worker, &barrier->gathering, sim_issuer_agent(warp, issuer), issuer->time);
  if (issuer && sim_rank_of(warp, address) != warp->block->rank) {
    barrier->visit.issuer = sim_issuer_agent(warp, issuer);
    barrier->visit.issued = issuer->time;
  }
  barrier->pending--;
  sim_complete_copy(warp, barrier, 0);
}

/* Triton 3.5 gives a shared address where a generic one is due, and cards take its low word. */
static uint64_t barrier_address(sim_warp *warp, const sim_instruction *op, uint32_t lane) {
  const uint64_t given = sim_wide_input(warp, op->in, lane) + (uint64_t)op->offsets[0];
  if (op->space == SIM_SHARED || given > UINT32_MAX)
    return sim_operand_address(warp, lane, op->space, op->in, 0);
  sim_hazard(warp, lane, SIM_OUT_OF_BOUNDS,
             "0x%lx is no generic address: add .shared::cluster, or convert it", given);
  return sim_operand_address(warp, lane, SIM_SHARED, op->in, 0);
}

static void commit(sim_warp *warp, const sim_instruction *op, sim_lanes lanes) {
  SIM_EACH_LANE(lane, lanes) {
    sim_group_of(warp, lane);
    const uint64_t address = barrier_address(warp, op, lane);
    if (!op->multicasts) arrive_when_done(warp, lane, address);
    SIM_EACH_LANE(rank, op->multicasts ? sim_multicast_ranks(warp, lane, op->in[MASK]) : 0)
    arrive_when_done(warp, lane, sim_address_in_block(warp->run, address, rank));
  }
}

void sim_decode_tensor_commit(sim_decoder *decoder) {
  sim_instruction *op = decoder->op;
  sim_need_group(decoder);
  sim_need(decoder, "mbarrier::arrive::one");
  sim_need(decoder, "b64");
  op->space = sim_take(decoder, "shared::cluster") ? SIM_SHARED : SIM_GENERIC;
  op->multicasts = sim_take(decoder, "multicast::cluster");
  sim_address(decoder, &op->space);
  if (op->multicasts) sim_input(decoder, SIM_U16);
  sim_effect(decoder, commit);
}
