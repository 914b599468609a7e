/* The barriers of a warp and of a block. */
#include "harness/sim/instructions/instructions.h"

enum { SYNC, ARRIVE, COUNT_VOTES, ALL_VOTES, ANY_VOTE };
enum { BARRIER_WORK = 24 };

static void resume(sim_warp *warp, const sim_barrier *barrier) {
  const sim_instruction *op = warp->op;
  warp->wait = SIM_RUNNABLE;
  sim_adopt(warp, warp->live, &barrier->view);
  if (!op->out_count) return;
  bool holds = op->variant == ALL_VOTES ? barrier->votes == barrier->voters : barrier->votes;
  SIM_EACH_LANE(lane, warp->live)
  warp->slots[op->out[0]][lane] = op->variant == COUNT_VOTES ? barrier->votes
                                  : holds                    ? UINT32_MAX
                                                             : 0;
}

static void release_if_full(sim_warp *warp, sim_barrier *barrier) {
  sim_block *block = warp->block;
  if (!barrier->arrived ||
      barrier->arrived < (barrier->expected ? barrier->expected : block->live_warps * SIM_LANES))
    return;
  if (!barrier->expected) sim_release_exited(block->warps, warp->run->block_warps, &barrier->view);
  SIM_EACH_LANE(index, barrier->waiting) resume(&block->warps[index], barrier);
  /* A barrier inside a loop that polls is part of the wait. */
  if (!barrier->polled) warp->cluster->progressed = true;
  sim_drop_view(warp->worker, &barrier->view);
  *barrier = (sim_barrier){0};
}

void sim_release_full_barriers(sim_warp *exited) {
  for (int i = 0; i < SIM_BARRIERS; i++) release_if_full(exited, &exited->block->barriers[i]);
}

static void arrive(sim_warp *warp, sim_barrier *barrier) {
  barrier->arrived += SIM_LANES;
  barrier->polled |= warp->idle_barriers > 0;
  if (warp->idle_barriers) warp->idle_barriers--;
  warp->worker->extra_work += BARRIER_WORK;
  sim_release(warp, SIM_ALL_LANES, &barrier->view); /* exited lanes count as arrived */
}

static uint32_t uniform_input(sim_warp *warp, sim_slot slot, sim_lanes lanes, const char *name) {
  uint32_t value = warp->slots[slot][sim_first_lane(lanes)];
  uint32_t different = 0;
  for (int lane = 0; lane < SIM_LANES; lane++) different |= warp->slots[slot][lane] ^ value;
  SIM_EACH_LANE(lane, different ? lanes : 0) {
    if (warp->slots[slot][lane] == value) continue;
    sim_fault(warp, lane, SIM_TRAP, "its %s is %u, but that of lane %d of its warp is %u", name,
              warp->slots[slot][lane], sim_first_lane(lanes), value);
  }
  return value;
}

/* Warps that meet from different lines. Named barriers are made for that, and __syncthreads, which
 * is an aligned barrier 0 with no count, is not. */
static void check_other_line(sim_warp *warp, uint32_t lane, const sim_barrier *barrier,
                             bool is_whole_block) {
  const sim_instruction *op = warp->op;
  const sim_instruction *first = &warp->run->function->code[barrier->first_pc];
  bool mixes_votes = !op->out_count != !first->out_count;
  bool aligned = op->gather == SIM_GATHER_ALIGNED || first->gather == SIM_GATHER_ALIGNED;
  if (!mixes_votes && (!is_whole_block || !aligned || sim_hazard_is_known(warp, SIM_TRAP))) return;
  sim_text other;
  sim_text_clear(&other);
  sim_describe_thread(&other, warp->run, warp->cluster->index, barrier->first_thread);
  sim_text_add(&other, " is at ");
  sim_describe_instruction(&other, warp->run->function, first);
  if (mixes_votes)
    sim_fault(warp, lane, SIM_TRAP, "all or none must vote at a barrier, but %s", other.chars);
  sim_hazard(warp, lane, SIM_TRAP, "the whole block must reach the same __syncthreads, but %s",
             other.chars);
}

static void block_barrier(sim_warp *warp, const sim_instruction *op, sim_lanes lanes) {
  uint32_t lane = sim_first_lane(lanes);
  uint32_t id = uniform_input(warp, op->in[0], lanes, "barrier");
  uint32_t expected = uniform_input(warp, op->in[1], lanes, "thread count");
  if (id >= SIM_BARRIERS)
    sim_fault(warp, lane, SIM_TRAP, "there is no barrier %u; the last is 15", id);
  if (expected % SIM_LANES)
    sim_fault(warp, lane, SIM_TRAP, "the thread count %u is no multiple of 32", expected);
  sim_barrier *barrier = &warp->block->barriers[id];
  uint32_t everyone = warp->run->block_warps * SIM_LANES;
  if (barrier->arrived &&
      (barrier->expected ? barrier->expected : everyone) != (expected ? expected : everyone)) {
    sim_fault(warp, lane, SIM_DEADLOCK,
              "it expects %u threads at barrier %u, where %u already wait for %u",
              expected ? expected : everyone, id, barrier->arrived,
              barrier->expected ? barrier->expected : everyone);
  }
  if (!barrier->arrived) {
    barrier->first_pc = sim_current_pc(warp);
    barrier->first_thread = warp->first_thread + lane;
  } else if (barrier->first_pc != sim_current_pc(warp)) {
    check_other_line(warp, lane, barrier, !id && !expected && !barrier->expected);
  }
  barrier->expected = expected;
  if (op->out_count) {
    barrier->votes += __builtin_popcount(
        lanes & (sim_true_lanes(warp, op->in[2]) ^ (op->negated ? SIM_ALL_LANES : 0)));
    barrier->voters += __builtin_popcount(lanes);
  }
  arrive(warp, barrier);
  if (op->variant != ARRIVE) {
    barrier->waiting |= 1U << warp->index_in_block;
    sim_suspend(warp, SIM_AT_BARRIER, id);
  }
  release_if_full(warp, barrier);
}

static void warp_barrier(sim_warp *warp, const sim_instruction *op, sim_lanes lanes) {
  sim_check_masks(warp, op, lanes);
  for (sim_lanes group = 0; lanes; lanes &= ~group) {
    group = sim_members(warp, op, lanes, sim_first_lane(lanes));
    sim_synchronize_lanes(warp,
                          group | (warp->slots[op->in[0]][sim_first_lane(group)] & ~warp->live));
    warp->worker->extra_work += BARRIER_WORK;
  }
}

static void decode_block_barrier(sim_decoder *decoder) {
  sim_instruction *op = decoder->op;
  sim_take(decoder, "cta");
  op->variant = sim_need_one(decoder, "sync arrive red");
  bool votes = op->variant == COUNT_VOTES;
  if (votes) {
    op->variant += sim_need_one(decoder, "popc and or");
    sim_output(
        decoder,
        sim_need_type(decoder, SIM_TYPE_BIT(op->variant == COUNT_VOTES ? SIM_U32 : SIM_PRED)));
  }
  sim_input(decoder, SIM_U32);
  if (op->variant == ARRIVE || (decoder->operand && (!votes || decoder->operand->next))) {
    sim_input(decoder, SIM_U32);
  } else {
    sim_add_input(decoder, SIM_SLOT_ZERO);
  }
  if (votes) sim_input(decoder, SIM_PRED);
  op->waits_for_block = true;
  sim_effect(decoder, block_barrier);
}

static void decode_barrier(sim_decoder *decoder) {
  bool aligned = sim_take(decoder, "aligned") || sim_word_is(decoder->opcode, "bar");
  decoder->op->gather = aligned ? SIM_GATHER_ALIGNED : SIM_GATHER_BARRIER;
  if (sim_take(decoder, "cluster")) {
    sim_decode_cluster_barrier(decoder);
  } else if (sim_take(decoder, "warp")) {
    sim_need(decoder, "sync");
    sim_input(decoder, SIM_B32);
    decoder->op->gather = SIM_GATHER_MASK;
    sim_effect(decoder, warp_barrier);
  } else {
    decode_block_barrier(decoder);
  }
}

const sim_opcode sim_barrier_opcodes[] = {
    {"bar", decode_barrier, 0},     /* arrive at, or wait for, a barrier of the block or the warp */
    {"barrier", decode_barrier, 0}, /* the same, and the cluster's */
    {0},
};
