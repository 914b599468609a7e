/* The interpreter's loop, and divergence: each lane has a program counter, the lanes with the
 * lowest run, and lanes whose counters meet run together again. */
#include <emmintrin.h>

#include "harness/sim/checks/in_flight.h"
#include "harness/sim/checks/remote.h"
#include "harness/sim/machine/lines.h"
#include "harness/sim/tensor_memory/allocation.h"
#include "harness/sim/tensor_memory/loaded.h"
#include "harness/sim/unwritten/padding.h"
#include "harness/sim/unwritten/unwritten.h"

enum { BARRIERS_IN_A_WAIT = 3, POLLS_BEFORE_DIVERGING = 4, DIVERGENCE_WORK = 2 };

const sim_vector sim_lane_bits = {
    1U << 0,  1U << 1,  1U << 2,  1U << 3,  1U << 4,  1U << 5,  1U << 6,  1U << 7,
    1U << 8,  1U << 9,  1U << 10, 1U << 11, 1U << 12, 1U << 13, 1U << 14, 1U << 15,
    1U << 16, 1U << 17, 1U << 18, 1U << 19, 1U << 20, 1U << 21, 1U << 22, 1U << 23,
    1U << 24, 1U << 25, 1U << 26, 1U << 27, 1U << 28, 1U << 29, 1U << 30, 1U << 31};

sim_lanes sim_true_lanes(const sim_warp *warp, sim_slot slot) {
  const __m128i *quads = (const __m128i *)warp->slots[slot];
  sim_lanes lanes = 0;
  for (int half = 0; half < 2; half++, quads += 4) {
    __m128i bytes =
        _mm_packs_epi16(_mm_packs_epi32(quads[0], quads[1]), _mm_packs_epi32(quads[2], quads[3]));
    lanes |= (sim_lanes)_mm_movemask_epi8(bytes) << 16 * half;
  }
  return lanes;
}

SIM_INLINE void execute(sim_warp *warp, const sim_instruction *op, sim_lanes lanes,
                        sim_lanes unsure) {
  sim_mark *marks = warp->marks;
  if (warp->wgmma_fences && lanes) sim_follow_registers(warp, op, lanes);
  if (__builtin_expect(warp->open_load, 0) && lanes) sim_follow_loaded_registers(warp, op);
  sim_lanes unwritten = 0;
  for (int i = 0; i < op->in_count; i++) unwritten |= marks[op->in[i]].unwritten;
  if (__builtin_expect((unwritten & lanes) | unsure, 0)) {
    sim_run_unwritten(warp, op, lanes, unsure);
    return;
  }
  for (int i = 0; i < op->out_count; i++) marks[op->out[i]].unwritten &= ~lanes;
  op->run(warp, op, lanes);
}

void sim_execute(sim_warp *warp, const sim_instruction *op, sim_lanes lanes) {
  if (warp->worker->lines) sim_enter_line(warp, false);
  execute(warp, op, lanes, 0);
}

static void park(sim_warp *warp, sim_lanes lanes, uint32_t pc) {
  SIM_EACH_LANE(lane, lanes) warp->lane_pc[lane] = pc;
  warp->active &= ~lanes;
  warp->reschedule = true;
}

void sim_jump(sim_warp *warp, sim_lanes lanes, uint32_t target) {
  if (lanes == warp->live) {
    warp->pc = target;
  } else {
    park(warp, lanes, target);
  }
}

void sim_exit_lanes(sim_warp *warp, sim_lanes lanes) {
  if (warp->recent_stores) sim_settle_stores(warp, lanes);
  warp->live &= ~lanes;
  warp->active &= ~lanes;
  warp->reschedule = warp->cluster->progressed = true;
  if (warp->live) return;
  warp->block->live_warps--;
  warp->block->spare_registers += warp->registers;
  sim_release_full_barriers(warp);
  sim_release_cluster_barrier(warp->cluster);
  if (warp->block->live_warps) return;
  warp->cluster->live_blocks--;
  if (warp->block->tensor_memory) sim_check_tensor_memory_freed(warp->block);
  sim_check_remote_accesses(warp->cluster, warp->block);
}

void sim_suspend(sim_warp *warp, sim_wait wait, uint32_t awaited) {
  warp->wait = wait;
  warp->awaited = awaited;
  warp->reschedule = warp->turn_over = true;
}

void sim_poll(sim_warp *warp, sim_lanes lanes, uint64_t address, bool failed) {
  uint64_t key = address * 0x9e3779b97f4a7c15 + sim_current_pc(warp);
  bool repeats = false;
  for (int i = 0; i < SIM_POLL_MEMORY; i++) repeats |= warp->recent_polls[i] == key;
  warp->cluster->polls++;
  warp->polled_address = address;
  warp->poll_pc = sim_current_pc(warp);
  warp->polling_lanes = lanes;
  if (!repeats) {
    warp->recent_polls[warp->poll_count++ % SIM_POLL_MEMORY] = key;
    warp->cluster->progressed = true;
    warp->idle_polls = 0;
    if (!failed) return;
  }
  if (!failed && !warp->op->polls) warp->cluster->surely_waiting = false;
  warp->idle_barriers = BARRIERS_IN_A_WAIT;
  warp->reschedule = warp->turn_over = true;
  /* Other warps go first; the warp's other lanes run ahead only when that does not help. */
  if (++warp->idle_polls > POLLS_BEFORE_DIVERGING && warp->active != warp->live)
    warp->yielded |= warp->active;
}

/* Holds the lanes whose partners have not arrived, and returns the others. */
static sim_lanes gather(sim_warp *warp, const sim_instruction *op, sim_lanes lanes) {
  sim_lanes held = lanes & ~sim_ready_lanes(warp, op, lanes);
  if (held) park(warp, held, warp->pc - 1);
  warp->gathering |= held;
  return lanes & ~held;
}

static uint32_t run_path(sim_warp *warp, uint32_t budget) {
  const sim_instruction *code = warp->run->function->code;
  const bool counts_lines = warp->worker->lines;
  uint32_t issued = 0;
  warp->reschedule = false;
  do {
    const sim_instruction *op = warp->op = &code[warp->pc++];
    sim_lanes lanes = warp->active;
    sim_lanes unsure = 0;
    issued++;
    if (__builtin_expect(counts_lines, 0)) sim_enter_line(warp, true);
    if (op->guard) {
      unsure = warp->marks[op->guard].unwritten & lanes;
      lanes &= sim_true_lanes(warp, op->guard) ^ (op->guard_negated ? SIM_ALL_LANES : 0);
    }
    if (op->gather && lanes != warp->live && !unsure) lanes = gather(warp, op, lanes);
    if (lanes | unsure) execute(warp, op, lanes, unsure);
  } while (!warp->reschedule && warp->pc != warp->rejoin_pc && issued < budget);
  return issued;
}

static bool choose_path(sim_warp *warp) {
  warp->rejoin_pc = UINT32_MAX;
  if (warp->active == warp->live) return warp->live;
  park(warp, warp->active, warp->pc);
  warp->worker->extra_work += DIVERGENCE_WORK;
  if (warp->gathering) sim_release_gathered(warp);
  sim_lanes runnable = warp->live & ~warp->gathering;
  if (!runnable || warp->turn_over) return false;
  if (!(runnable & ~warp->yielded)) warp->yielded = 0;
  uint64_t best = UINT64_MAX;
  SIM_EACH_LANE(lane, runnable & ~warp->yielded)
  best = sim_priority(warp, lane) < best ? sim_priority(warp, lane) : best;
  warp->pc = (uint32_t)best;
  SIM_EACH_LANE(lane, runnable) {
    uint32_t pc = warp->lane_pc[lane];
    if (sim_priority(warp, lane) == best) warp->active |= sim_lane_bit(lane);
    if (pc > warp->pc && pc < warp->rejoin_pc) warp->rejoin_pc = pc;
  }
  warp->yielded &= ~warp->active;
  return true;
}

void sim_run_warp(sim_warp *warp, uint32_t instructions) {
  uint32_t issued = 0;
  warp->turn_over = false;
  while (!warp->turn_over && issued < instructions && choose_path(warp))
    issued += run_path(warp, instructions - issued);
  if (issued == instructions) warp->turn_over = warp->cluster->progressed = true;
  warp->worker->counters.instructions += issued;
  warp->cluster->instructions += issued;
}
