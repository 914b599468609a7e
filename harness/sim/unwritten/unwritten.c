#include "harness/sim/unwritten/unwritten.h"

#include "harness/sim/machine/report.h"
#include "harness/sim/unwritten/doubt.h"
#include "harness/sim/unwritten/facts.h"
#include "harness/sim/unwritten/samples.h"

void sim_set_unwritten(sim_warp *warp, sim_slot slot, uint32_t lane, uint32_t bits,
                       sim_origin origin) {
  sim_mark *mark = &warp->marks[slot];
  sim_lanes bit = sim_lane_bit(lane);
  mark->unwritten &= ~bit;
  if (!bits) return;
  mark->unwritten |= bit;
  mark->never_set |= bit;
  if (bits == UINT32_MAX && !origin.pc && !origin.computed) return;
  mark->never_set &= ~bit;
  if (!warp->taints)
    warp->taints =
        sim_worker_allocate(warp->worker, warp->run->function->slot_count * sizeof(sim_taint));
  warp->taints[slot].bits[lane] = bits;
  warp->taints[slot].origins[lane] = origin;
  warp->taints[slot].facts[lane] = (sim_facts){0};
}

sim_word_copy sim_read_word(const sim_warp *warp, sim_slot slot, uint32_t lane) {
  uint32_t bits = sim_unwritten_bits(warp, slot, lane);
  if (!bits || warp->marks[slot].never_set >> lane & 1)
    return (sim_word_copy){.value = warp->slots[slot][lane], .unwritten = bits};
  const sim_taint *taint = &warp->taints[slot];
  return (sim_word_copy){warp->slots[slot][lane], bits, taint->origins[lane], taint->facts[lane]};
}

void sim_write_word(sim_warp *warp, sim_slot slot, uint32_t lane, const sim_word_copy *word) {
  warp->slots[slot][lane] = word->value;
  sim_set_unwritten(warp, slot, lane, word->unwritten, word->origin);
  sim_set_facts(warp, slot, lane, word->facts);
}

void sim_copy_lane(sim_warp *warp, sim_slot target, sim_slot source, uint32_t lane) {
  sim_word_copy word = sim_read_word(warp, source, lane);
  sim_write_word(warp, target, lane, &word);
}

static void require_written(sim_warp *warp, sim_slot slot, sim_lanes lanes,
                            const char *destination) {
  sim_lanes unwritten = warp->marks[slot].unwritten & lanes;
  if (!unwritten) return;
  uint32_t lane = sim_first_lane(unwritten);
  sim_unwritten_fault(warp, lane, sim_origin_of(warp, slot, lane), destination);
}

static void read_bits(const sim_warp *warp, sim_slot slot, sim_lanes lanes, sim_vector bits) {
  memset(bits, 0, sizeof(sim_vector));
  SIM_EACH_LANE(lane, warp->marks[slot].unwritten & lanes)
  bits[lane] = sim_unwritten_bits(warp, slot, lane);
}

/* Runs the handler with the unwritten bits of the `raised` inputs set, and the others' clear. */
static void run_probe(sim_warp *warp, const sim_instruction *op, sim_lanes lanes, sim_vector *saved,
                      sim_vector *in, unsigned raised) {
  for (int i = 0; i < op->in_count; i++) {
    for (int lane = 0; lane < SIM_LANES; lane++) {
      warp->slots[op->in[i]][lane] =
          (saved[i][lane] & ~in[i][lane]) | (raised >> i & 1 ? in[i][lane] : 0);
    }
  }
  op->run(warp, op, lanes);
}

/* A result bit is unwritten if it differs between the probes: none raised, each alone, and all.
 * `felt` gets the lanes in which each input made a difference. */
static void probe(sim_warp *warp, const sim_instruction *op, sim_lanes lanes, sim_vector *in,
                  sim_vector *out, sim_lanes *felt) {
  sim_vector saved[SIM_MAX_PLAIN_SLOTS];
  sim_vector plain[SIM_MAX_PLAIN_SLOTS] = {0};
  unsigned tainted = 0;
  for (int i = 0; i < op->in_count; i++) {
    memcpy(saved[i], warp->slots[op->in[i]], sizeof(sim_vector));
    if (warp->marks[op->in[i]].unwritten & lanes) tainted |= 1U << i;
  }
  run_probe(warp, op, lanes, saved, in, 0);
  for (int o = 0; o < op->out_count; o++)
    memcpy(plain[o], warp->slots[op->out[o]], sizeof(sim_vector));
  for (int i = 0; i <= op->in_count; i++) {
    unsigned raised = i < op->in_count ? tainted & 1U << i : tainted;
    if (!raised || (i == op->in_count && !(tainted & (tainted - 1)))) continue;
    run_probe(warp, op, lanes, saved, in, raised);
    for (int o = 0; o < op->out_count; o++) {
      for (int lane = 0; lane < SIM_LANES; lane++) {
        uint32_t differing = plain[o][lane] ^ warp->slots[op->out[o]][lane];
        out[o][lane] |= differing;
        felt[i] |= differing ? sim_lane_bits[lane] : 0;
      }
    }
  }
  for (int i = 0; i < op->in_count; i++)
    memcpy(warp->slots[op->in[i]], saved[i], sizeof(sim_vector));
  for (int o = 0; o < op->out_count; o++)
    memcpy(warp->slots[op->out[o]], plain[o], sizeof(sim_vector));
}

static uint32_t all_if(uint32_t bits) { return bits ? UINT32_MAX : 0; }
static uint32_t halves_if(unsigned bits, uint32_t low, uint32_t high) {
  return (all_if(low) & (uint32_t)sim_low_bits(bits / 2)) | (all_if(high) << bits / 2);
}

static uint32_t spread(const sim_instruction *op, sim_vector *in, uint32_t lane, int output) {
  uint32_t any = 0;
  for (int i = 0; i < op->in_count; i++) {
    if (op->flow != SIM_FLOW_WORDS || i % 2 == output) any |= in[i][lane];
  }
  if (op->in_count && op->input_types[0] && sim_bits(op->input_types[0]) < 32 &&
      sim_bits(op->result_type) < 32)
    any &= 0xffff;
  switch (op->flow) {
    case SIM_FLOW_HALVES: return halves_if(32, any & 0xffff, any >> 16);
    case SIM_FLOW_PAIR: return halves_if(sim_bits(op->result_type), in[1][lane], in[0][lane]);
    case SIM_FLOW_REPACK: {
      const uint32_t element = (uint32_t)sim_low_bits(sim_bits(op->type));
      const uint32_t upper = any >> sim_bits(op->input_types[0]) / 2;
      return halves_if(sim_bits(op->result_type), any & element, upper & element);
    }
    case SIM_FLOW_CARRY: return any | -any;
    default: return all_if(any);
  }
}

/* Of a select's two inputs, it is the chosen one's. A vote has it from another lane. */
static sim_origin result_origin(const sim_warp *warp, const sim_instruction *op, uint32_t lane,
                                sim_lanes lanes, const sim_lanes *felt) {
  sim_slot sources[SIM_MAX_PLAIN_SLOTS];
  int count = 0;
  sim_lanes unwritten = 0;
  for (int i = 0; i < op->in_count; i++) {
    unwritten |= warp->marks[op->in[i]].unwritten;
    if ((felt[i] & warp->marks[op->in[i]].unwritten) >> lane & 1) sources[count++] = op->in[i];
  }
  if (unwritten >> lane & 1) lanes = sim_lane_bit(lane);
  sim_origin origin = count ? sim_first_origin(warp, sources, count, lanes)
                            : sim_first_origin(warp, op->in, op->in_count, lanes);
  origin.computed |= op->flow != SIM_FLOW_BITS || op->gather;
  return origin;
}

/* A copy shifts whole bytes. Any other shift would leave what looks like a bit-field. */
static bool shifts_within_bytes(const sim_warp *warp, const sim_instruction *op, uint32_t lane) {
  return op->algebra == SIM_LEFT_SHIFT && warp->slots[op->in[op->in_count - 1]][lane] % 8;
}

static void run_plain(sim_warp *warp, const sim_instruction *op, sim_lanes lanes,
                      sim_lanes unsure) {
  sim_vector in[SIM_MAX_PLAIN_SLOTS] = {0};
  sim_vector out[SIM_MAX_PLAIN_SLOTS];
  sim_lanes felt[SIM_MAX_PLAIN_SLOTS + 1] = {0};
  for (int i = 0; i < op->in_count; i++) read_bits(warp, op->in[i], lanes, in[i]);
  sim_forecast forecasts[SIM_LANES];
  sim_lanes foreseen = 0;
  for (int i = 0; op->algebra && i < op->in_count; i++)
    foreseen |= warp->marks[op->in[i]].unwritten & lanes & ~unsure;
  SIM_EACH_LANE(lane, foreseen) forecasts[lane] = sim_make_forecast(warp, op, lane);
  sim_lanes shifted = 0;
  SIM_EACH_LANE(lane, lanes) shifted |= (sim_lanes)shifts_within_bytes(warp, op, lane) << lane;
  sim_sampled_outputs samples;
  const sim_lanes sampled = op->gather || op->flow == SIM_FLOW_WARP ? 0 : lanes & ~unsure;
  if (sampled) sim_run_samples(warp, op, sampled, samples);
  memset(out, 0, op->out_count * sizeof(sim_vector));
  if (op->flow == SIM_FLOW_BITS && lanes) {
    probe(warp, op, lanes, in, out, felt);
  } else if (lanes) {
    op->run(warp, op, lanes);
    SIM_EACH_LANE(lane, lanes) {
      for (int o = 0; o < op->out_count; o++)
        out[o][lane] = op->flow == SIM_FLOW_WARP ? UINT32_MAX : spread(op, in, lane, o);
    }
  }
  /* An output may be an input too, so the origins come before any marks change. */
  sim_origin origins[SIM_LANES];
  sim_lanes spoiled = unsure;
  SIM_EACH_LANE(lane, lanes & ~unsure) {
    for (int o = 0; o < op->out_count; o++) spoiled |= (sim_lanes)(out[o][lane] != 0) << lane;
    if (spoiled >> lane & 1) origins[lane] = result_origin(warp, op, lane, lanes, felt);
  }
  SIM_EACH_LANE(lane, spoiled & shifted & ~unsure) origins[lane].computed = true;
  SIM_EACH_LANE(lane, unsure) {
    origins[lane] = sim_origin_of(warp, op->guard, lane);
    origins[lane].computed = true;
    for (int o = 0; o < op->out_count; o++) out[o][lane] = UINT32_MAX;
  }
  for (int o = 0; o < op->out_count; o++) {
    warp->marks[op->out[o]].unwritten &= ~lanes;
    SIM_EACH_LANE(lane, spoiled)
    sim_set_unwritten(warp, op->out[o], lane, out[o][lane], origins[lane]);
  }
  SIM_EACH_LANE(lane, foreseen & spoiled) sim_apply_forecast(warp, op, lane, &forecasts[lane]);
  sim_keep_samples(warp, op, sampled, samples);
}

sim_lanes sim_unsure_indexes(const sim_warp *warp, const sim_instruction *op, sim_lanes lanes) {
  bool has_index = op->in_count && sim_transfer_of(op) == SIM_BRANCHES;
  return has_index ? warp->marks[op->in[0]].unwritten & lanes : 0;
}

void sim_run_unwritten(sim_warp *warp, const sim_instruction *op, sim_lanes lanes,
                       sim_lanes unsure) {
  bool has_effects = op->flow == SIM_FLOW_HANDLER || op->gather;
  sim_lanes doubtful = unsure ? unsure : sim_unsure_indexes(warp, op, lanes);
  if (has_effects && doubtful) {
    sim_follow_doubt(warp, doubtful, !unsure);
    if (lanes & ~doubtful) sim_execute(warp, op, lanes & ~doubtful);
    return;
  }
  const sim_lanes looked_up = sim_load_by_unwritten_address(warp, op, lanes);
  if (looked_up) {
    if (lanes & ~looked_up) sim_execute(warp, op, lanes & ~looked_up);
    return;
  }
  for (int i = 0; i < op->control_inputs; i++) {
    require_written(warp, op->in[i], lanes,
                    op->ends_block ? "the address of a call" : "an address or a control operand");
  }
  if (op->flow != SIM_FLOW_HANDLER) {
    run_plain(warp, op, lanes, unsure);
    return;
  }
  warp->inputs_unwritten = true;
  op->run(warp, op, lanes);
  warp->inputs_unwritten = false;
  /* A product may add to its accumulators in place. */
  for (int i = 0; op->is_wgmma && i < op->out_count; i++) {
    SIM_EACH_LANE(lane, lanes) sim_set_facts(warp, op->out[i], lane, (sim_facts){0});
  }
}
