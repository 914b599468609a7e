/* Fences: before a flag or a relaxed arrival, and between proxies. */
#include "harness/sim/checks/proxy.h"
#include "harness/sim/checks/signals.h"
#include "harness/sim/instructions/instructions.h"

enum { ALIAS, ASYNC, GENERIC_TO_ASYNC, GENERIC_TO_TENSOR_MAP };
enum { FENCE_WORK = 24 };

static void memory_fence(sim_warp *warp, const sim_instruction *op, sim_lanes lanes) {
  if (op->acquires) sim_acquire_fence(warp, lanes);
  if (op->releases) {
    sim_release_fence(warp, lanes);
    warp->just_fenced |= lanes;
  }
  warp->worker->extra_work += 4 * FENCE_WORK;
}

static void initialization_fence(sim_warp *warp, const sim_instruction *op, sim_lanes lanes) {
  (void)op;
  sim_lanes_learn(warp, lanes, warp->run->agents.initialized + warp->index, warp->time++);
  warp->worker->extra_work += FENCE_WORK;
}

/* op->variant has one bit for each sim_proxy. */
static void proxy_fence(sim_warp *warp, const sim_instruction *op, sim_lanes lanes) {
  sim_proxy_fence(warp, lanes, op->variant);
  warp->worker->extra_work += FENCE_WORK;
}

static void acquire_tensor_map(sim_warp *warp, const sim_instruction *op, sim_lanes lanes) {
  SIM_EACH_LANE(lane, lanes)
  sim_acquire_tensor_map(warp, lane, sim_operand_address(warp, lane, SIM_GENERIC, op->in, 0));
  warp->time++;
  warp->worker->extra_work += FENCE_WORK;
}

static bool take_restriction(sim_decoder *decoder) {
  return sim_take(decoder, "sync_restrict::shared::cta sync_restrict::shared::cluster");
}

static void decode_proxy_fence(sim_decoder *decoder) {
  sim_instruction *op = decoder->op;
  int kind = sim_need_one(decoder, "alias async async::generic tensormap::generic");
  if (kind != ALIAS) sim_require_target(decoder, 90);
  sim_space space = take_restriction(decoder) ? SIM_SHARED : sim_take_space(decoder);
  bool acquires = sim_has(decoder, "acquire");
  sim_take_ordering(decoder);
  if (kind == ALIAS) {
    sim_effect(decoder, sim_run_nothing);
  } else if (kind == GENERIC_TO_TENSOR_MAP && acquires) {
    sim_address(decoder, &(sim_space){SIM_GENERIC});
    sim_next_operand(decoder); /* the map's size */
    sim_effect(decoder, acquire_tensor_map);
  } else {
    op->variant = kind == GENERIC_TO_TENSOR_MAP
                      ? 1U << SIM_PROXY_TENSOR_MAP
                      : (unsigned)(space != SIM_GLOBAL) << SIM_PROXY_SHARED |
                            (unsigned)(space != SIM_SHARED) << SIM_PROXY_GLOBAL;
    decoder->function->fenced_proxies |= op->variant;
    sim_effect(decoder, proxy_fence);
  }
}

static void decode_fence(sim_decoder *decoder) {
  if (sim_take(decoder, "proxy")) {
    decode_proxy_fence(decoder);
    return;
  }
  bool only_barriers = sim_take(decoder, "mbarrier_init");
  take_restriction(decoder);
  sim_take(decoder, "gl");
  if (!sim_take_ordering(decoder)) decoder->op->acquires = decoder->op->releases = true;
  decoder->function->fences_mbarrier_init |= only_barriers;
  sim_effect(decoder, only_barriers ? initialization_fence : memory_fence);
}

const sim_opcode sim_fence_opcodes[] = {
    {"fence", decode_fence, 0},  /* order earlier accesses before a later flag, or a proxy */
    {"membar", decode_fence, 0}, /* the same */
    {0},
};
