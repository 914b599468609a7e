/* Instructions that look across a warp's lanes. The member mask is always their first input. */
#include <math.h>

#include "harness/sim/checks/signals.h"
#include "harness/sim/instructions/instructions.h"
#include "harness/sim/unwritten/facts.h"

enum { UP, DOWN, BUTTERFLY, INDEXED };
enum { ALL, ANY, UNIFORM, BALLOT };
enum { ADD, MINIMUM, MAXIMUM, AND, OR, XOR };
enum { LANE_WORK = 6 };

sim_lanes sim_members(sim_warp *warp, const sim_instruction *op, sim_lanes lanes, uint32_t lane) {
  sim_lanes mask = warp->slots[op->in[0]][lane];
  if (!(mask >> lane & 1))
    sim_fault(warp, lane, SIM_TRAP, "lane %u is not in its own mask 0x%08x", lane, mask);
  return mask & lanes;
}

void sim_check_masks(sim_warp *warp, const sim_instruction *op, sim_lanes lanes) {
  const uint32_t *masks = warp->slots[op->in[0]];
  uint32_t different = 0;
  for (int lane = 0; lane < SIM_LANES; lane++) different |= masks[lane] ^ masks[0];
  SIM_EACH_LANE(lane, different ? lanes : 0) {
    SIM_EACH_LANE(other, sim_members(warp, op, lanes, lane)) {
      if (!((masks[other] ^ masks[lane]) & warp->live)) continue;
      sim_fault(warp, lane, SIM_TRAP, "its mask 0x%08x names lane %u, whose mask is 0x%08x",
                masks[lane], other, masks[other]);
    }
  }
}

static void begin(sim_warp *warp, const sim_instruction *op, sim_lanes lanes) {
  sim_check_masks(warp, op, lanes);
  sim_converge(warp, lanes);
  sim_share_signals(warp, lanes);
  warp->worker->extra_work += LANE_WORK;
}

static int source_lane(int mode, int lane, uint32_t offset, uint32_t limits, bool *valid) {
  int segment = (int)(limits >> 8 & 31);
  int bound = (lane & segment) | (int)(limits & 31 & ~segment);
  int step = (int)(offset & 31);
  int source = mode == UP          ? lane - step
               : mode == DOWN      ? lane + step
               : mode == BUTTERFLY ? lane ^ step
                                   : (lane & segment) | (step & ~segment);
  *valid = mode == UP ? source >= bound : source <= bound;
  return *valid ? source : lane;
}

/* What is read from a lane outside the mask is undefined, and so is tracked as unwritten. */
static void shuffle(sim_warp *warp, const sim_instruction *op, sim_lanes lanes) {
  sim_vector values = {0};
  sim_vector valids = {0};
  sim_vector unwritten;
  sim_origin origins[SIM_LANES];
  sim_facts facts[SIM_LANES];
  sim_lanes tainted = 0;
  begin(warp, op, lanes);
  sim_lanes steered = warp->marks[op->in[2]].unwritten | warp->marks[op->in[3]].unwritten;
  SIM_EACH_LANE(lane, lanes) {
    bool valid = false;
    int source = source_lane(op->variant, (int)lane, warp->slots[op->in[2]][lane],
                             warp->slots[op->in[3]][lane], &valid);
    values[lane] = warp->slots[op->in[1]][source];
    valids[lane] = valid ? UINT32_MAX : 0;
    bool known = (sim_members(warp, op, lanes, lane) >> source & 1) && !(steered >> lane & 1);
    unwritten[lane] = !known                   ? UINT32_MAX
                      : warp->inputs_unwritten ? sim_unwritten_bits(warp, op->in[1], source)
                                               : 0;
    if (!unwritten[lane]) continue;
    tainted |= sim_lane_bit(lane);
    origins[lane] = known ? sim_origin_of(warp, op->in[1], source)
                    : steered >> lane & 1
                        ? sim_first_origin(warp, op->in + 2, 2, sim_lane_bit(lane))
                        : (sim_origin){.pc = sim_current_site(warp)};
    origins[lane].computed |= !known;
    facts[lane] = known ? sim_share_facts(warp, op->in[1], source) : (sim_facts){0};
  }
  sim_put(warp, op->out[0], values, lanes);
  sim_put(warp, op->out[1], valids, lanes);
  for (int i = 0; i < 2; i++) warp->marks[op->out[i]].unwritten &= ~lanes;
  SIM_EACH_LANE(lane, tainted) {
    sim_set_unwritten(warp, op->out[0], lane, unwritten[lane], origins[lane]);
    sim_set_facts(warp, op->out[0], lane, facts[lane]);
  }
}

static void vote(sim_warp *warp, const sim_instruction *op, sim_lanes lanes) {
  sim_lanes holding = sim_true_lanes(warp, op->in[1]) ^ (op->negated ? SIM_ALL_LANES : 0);
  begin(warp, op, lanes);
  SIM_EACH_LANE(lane, lanes) {
    sim_lanes members = sim_members(warp, op, lanes, lane);
    sim_lanes votes = holding & members;
    bool holds =
        op->variant == ANY ? votes : votes == members || (op->variant == UNIFORM && !votes);
    warp->slots[op->out[0]][lane] = op->variant == BALLOT ? votes : holds ? UINT32_MAX : 0;
  }
}

static void match(sim_warp *warp, const sim_instruction *op, sim_lanes lanes) {
  uint64_t values[SIM_LANES];
  begin(warp, op, lanes);
  SIM_EACH_LANE(lane, lanes)
  values[lane] =
      op->type == SIM_B64 ? sim_wide_input(warp, op->in + 1, lane) : warp->slots[op->in[1]][lane];
  SIM_EACH_LANE(lane, lanes) {
    sim_lanes members = sim_members(warp, op, lanes, lane);
    sim_lanes equal = 0;
    SIM_EACH_LANE(other, members) equal |= (sim_lanes)(values[other] == values[lane]) << other;
    warp->slots[op->out[0]][lane] = op->variant == ANY || equal == members ? equal : 0;
    warp->slots[op->out[1]][lane] = equal == members ? UINT32_MAX : 0;
  }
}

enum { OF_MAGNITUDES = 8, PROPAGATES_NAN = 16 }; /* added to MINIMUM or MAXIMUM */

static uint32_t reduce_pair(const sim_instruction *op, uint32_t a, uint32_t b) {
  bool less = op->type == SIM_S32 ? (int32_t)a < (int32_t)b : a < b;
  switch (op->variant) {
    case ADD: return a + b;
    case MINIMUM: return less ? a : b;
    case MAXIMUM: return less ? b : a;
    case AND: return a & b;
    case OR: return a | b;
    default: return a ^ b;
  }
}

static void reduce(sim_warp *warp, const sim_instruction *op, sim_lanes lanes) {
  begin(warp, op, lanes);
  for (sim_lanes group = 0; lanes; lanes &= ~group) {
    group = sim_members(warp, op, lanes, sim_first_lane(lanes));
    uint32_t result = warp->slots[op->in[1]][sim_first_lane(group)];
    SIM_EACH_LANE(lane, group & (group - 1))
    result = reduce_pair(op, result, warp->slots[op->in[1]][lane]);
    SIM_EACH_LANE(lane, group) warp->slots[op->out[0]][lane] = result;
  }
}

/* It gives a number rather than NaN, unless it has .NaN; -0 is less than +0. */
static void reduce_floats(sim_warp *warp, const sim_instruction *op, sim_lanes lanes) {
  begin(warp, op, lanes);
  const bool wants_less = (op->variant & ~(OF_MAGNITUDES | PROPAGATES_NAN)) == MINIMUM;
  for (sim_lanes group = 0; lanes; lanes &= ~group) {
    group = sim_members(warp, op, lanes, sim_first_lane(lanes));
    double result = NAN;
    bool has_nan = false;
    SIM_EACH_LANE(lane, group) {
      double value = sim_decode_float(SIM_F32, warp->slots[op->in[1]][lane]);
      if (op->variant & OF_MAGNITUDES) value = fabs(value);
      has_nan |= isnan(value);
      const bool is_less = value < result || (value == result && signbit(value));
      if (isnan(result) || (!isnan(value) && is_less == wants_less)) result = value;
    }
    if (has_nan && (op->variant & PROPAGATES_NAN)) result = NAN;
    const uint32_t bits = (uint32_t)sim_encode_float(SIM_F32, result, SIM_NEAREST_EVEN);
    SIM_EACH_LANE(lane, group) warp->slots[op->out[0]][lane] = bits;
  }
}

static void elect(sim_warp *warp, const sim_instruction *op, sim_lanes lanes) {
  begin(warp, op, lanes);
  SIM_EACH_LANE(lane, lanes) {
    uint32_t leader = sim_first_lane(sim_members(warp, op, lanes, lane));
    warp->slots[op->out[0]][lane] = leader;
    warp->slots[op->out[1]][lane] = lane == leader ? UINT32_MAX : 0;
  }
}

static void active_mask(sim_warp *warp, const sim_instruction *op, sim_lanes lanes) {
  SIM_EACH_LANE(lane, lanes) warp->slots[op->out[0]][lane] = lanes;
}

static void finish_with_mask(sim_decoder *decoder, sim_handler *run, sim_flow flow) {
  sim_need(decoder, "sync");
  sim_input(decoder, SIM_B32);
  sim_promote_last_input(decoder);
  decoder->op->run = run;
  decoder->op->flow = flow;
  decoder->op->gather = SIM_GATHER_MASK;
  decoder->op->control_inputs = 1;
}

static void decode_shuffle(sim_decoder *decoder) {
  decoder->op->variant = sim_need_one(decoder, "up down bfly idx");
  decoder->op->is_butterfly = decoder->op->variant == BUTTERFLY;
  sim_output(decoder, sim_need_type(decoder, SIM_TYPE_BIT(SIM_B32)));
  sim_second_output(decoder);
  for (int i = 0; i < 3; i++) sim_input(decoder, SIM_B32);
  finish_with_mask(decoder, shuffle, SIM_FLOW_HANDLER);
}

static void decode_vote(sim_decoder *decoder) {
  decoder->op->variant = sim_need_one(decoder, "all any uni ballot");
  sim_output(
      decoder,
      sim_need_type(decoder, SIM_TYPE_BIT(decoder->op->variant == BALLOT ? SIM_B32 : SIM_PRED)));
  sim_input(decoder, SIM_PRED);
  finish_with_mask(decoder, vote, decoder->op->variant == UNIFORM ? SIM_FLOW_WARP : SIM_FLOW_BITS);
}

static void decode_match(sim_decoder *decoder) {
  decoder->op->variant = sim_need_one(decoder, "all any");
  decoder->op->type = sim_need_type(decoder, SIM_TYPE_BIT(SIM_B32) | SIM_TYPE_BIT(SIM_B64));
  sim_output(decoder, SIM_B32);
  sim_second_output(decoder);
  sim_input(decoder, decoder->op->type);
  finish_with_mask(decoder, match, SIM_FLOW_WARP);
}

static void decode_reduce(sim_decoder *decoder) {
  sim_require_target(decoder, 80);
  decoder->op->variant = sim_need_one(decoder, "add min max and or xor");
  sim_instruction *op = decoder->op;
  const bool is_extreme = op->variant == MINIMUM || op->variant == MAXIMUM;
  op->type = sim_need_type(decoder, (op->variant < AND ? SIM_INTEGERS_32 : SIM_TYPE_BIT(SIM_B32)) |
                                        (is_extreme ? SIM_TYPE_BIT(SIM_F32) : 0));
  if (op->type == SIM_F32) {
    sim_require_specific_target(decoder, 100, 103);
    if (sim_take(decoder, "abs")) op->variant |= OF_MAGNITUDES;
    if (sim_take(decoder, "NaN")) op->variant |= PROPAGATES_NAN;
  }
  sim_output(decoder, SIM_B32);
  sim_input(decoder, SIM_B32);
  finish_with_mask(decoder, op->type == SIM_F32 ? reduce_floats : reduce, SIM_FLOW_WARP);
}

static void decode_elect(sim_decoder *decoder) {
  sim_require_target(decoder, 90);
  sim_output(decoder, SIM_B32);
  sim_output(decoder, SIM_PRED);
  finish_with_mask(decoder, elect, SIM_FLOW_HANDLER);
}

static void decode_active_mask(sim_decoder *decoder) {
  sim_output(decoder, sim_need_type(decoder, SIM_TYPE_BIT(SIM_B32)));
  sim_effect(decoder, active_mask);
}

const sim_opcode sim_lane_opcodes[] = {
    {"shfl", decode_shuffle, 0},           /* another lane's a */
    {"vote", decode_vote, 0},              /* all, any or each of the lanes' predicates */
    {"match", decode_match, 0},            /* the lanes with an equal a */
    {"redux", decode_reduce, 0},           /* the lanes' a, combined */
    {"elect", decode_elect, 0},            /* true in one lane */
    {"activemask", decode_active_mask, 0}, /* the lanes that run together */
    {0},
};
