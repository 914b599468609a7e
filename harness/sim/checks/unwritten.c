#include "harness/sim/checks/unwritten.h"

#include "harness/sim/machine/report.h"

enum { MAX_PLAIN_SLOTS = 12 }; /* of an instruction whose handler does not follow the bits itself */

sim_origin sim_origin_of(const sim_warp *warp, sim_slot slot, uint32_t lane) {
  return warp->marks[slot].never_set >> lane & 1 ? (sim_origin){0} : warp->taints[slot].origin;
}

sim_origin sim_read_origin(const sim_warp *warp, uint32_t lane, uint64_t address) {
  (void)lane;
  return (sim_origin){.pc = sim_current_pc(warp), .address = address};
}

sim_origin sim_first_origin(const sim_warp *warp, const sim_slot *slots, int count,
                            sim_lanes lanes) {
  for (int i = 0; i < count; i++) {
    sim_lanes unwritten = warp->marks[slots[i]].unwritten & lanes;
    if (unwritten) return sim_origin_of(warp, slots[i], sim_first_lane(unwritten));
  }
  return (sim_origin){0};
}

void sim_set_unwritten(sim_warp *warp, sim_slot slot, uint32_t lane, uint32_t bits,
                       sim_origin origin) {
  sim_mark *mark = &warp->marks[slot];
  sim_lanes bit = sim_lane_bit(lane);
  mark->unwritten &= ~bit;
  if (!bits) return;
  /* A slot keeps one origin: that of its lowest lane, which is the one that a fault names. */
  if (!(mark->unwritten & ~mark->never_set & (bit - 1))) warp->taints[slot].origin = origin;
  mark->unwritten |= bit;
  mark->never_set &= ~bit;
  warp->taints[slot].bits[lane] = bits;
}

void sim_copy_lane(sim_warp *warp, sim_slot target, sim_slot source, uint32_t lane) {
  warp->slots[target][lane] = warp->slots[source][lane];
  uint32_t bits = sim_unwritten_bits(warp, source, lane);
  sim_set_unwritten(warp, target, lane, bits,
                    bits ? sim_origin_of(warp, source, lane) : (sim_origin){0});
}

void sim_unwritten_fault(sim_warp *warp, uint32_t lane, sim_origin origin,
                         const char *destination) {
  sim_text *report = sim_begin_report(warp, lane);
  sim_text_add(report, "an unwritten value reaches %s; it comes from ", destination);
  if (!origin.pc) {
    sim_text_add(report, "a register that was never set");
  } else {
    if (origin.address) {
      sim_describe_address(report, warp, origin.address);
      sim_text_add(report, ", read at ");
    }
    sim_describe_instruction(report, warp->run->function, &warp->run->function->code[origin.pc]);
  }
  if (origin.address) warp->worker->early_reader = warp;
  sim_unwind(warp->worker, SIM_UNINITIALIZED);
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

/* A result bit is unwritten if it differs between the probes: none raised, each alone, and all. */
static void probe(sim_warp *warp, const sim_instruction *op, sim_lanes lanes, sim_vector *in,
                  sim_vector *out) {
  sim_vector saved[MAX_PLAIN_SLOTS];
  sim_vector plain[MAX_PLAIN_SLOTS] = {0};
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
    if (!raised || (i < op->in_count && raised == tainted)) continue;
    run_probe(warp, op, lanes, saved, in, raised);
    for (int o = 0; o < op->out_count; o++) {
      for (int lane = 0; lane < SIM_LANES; lane++)
        out[o][lane] |= plain[o][lane] ^ warp->slots[op->out[o]][lane];
    }
  }
  for (int i = 0; i < op->in_count; i++)
    memcpy(warp->slots[op->in[i]], saved[i], sizeof(sim_vector));
  for (int o = 0; o < op->out_count; o++)
    memcpy(warp->slots[op->out[o]], plain[o], sizeof(sim_vector));
}

static uint32_t all_if(uint32_t bits) { return bits ? UINT32_MAX : 0; }
static uint32_t halves_if(uint32_t low, uint32_t high) {
  return (all_if(low) & 0xffff) | (all_if(high) << 16);
}

static uint32_t spread(const sim_instruction *op, sim_vector *in, uint32_t lane) {
  uint32_t any = 0;
  for (int i = 0; i < op->in_count; i++) any |= in[i][lane];
  if (op->in_count && op->input_types[0] && sim_bits(op->input_types[0]) < 32 &&
      sim_bits(op->result_type) < 32)
    any &= 0xffff;
  switch (op->flow) {
    case SIM_FLOW_HALVES: return halves_if(any & 0xffff, any >> 16);
    case SIM_FLOW_PAIR: return halves_if(in[1][lane], in[0][lane]);
    case SIM_FLOW_CARRY: return any | -any;
    default: return all_if(any);
  }
}

static void run_plain(sim_warp *warp, const sim_instruction *op, sim_lanes lanes,
                      sim_lanes unsure) {
  sim_vector in[MAX_PLAIN_SLOTS] = {0};
  sim_vector out[MAX_PLAIN_SLOTS];
  sim_origin origin = unsure ? sim_first_origin(warp, &op->guard, 1, unsure)
                             : sim_first_origin(warp, op->in, op->in_count, lanes);
  for (int i = 0; i < op->in_count; i++) read_bits(warp, op->in[i], lanes, in[i]);
  memset(out, 0, op->out_count * sizeof(sim_vector));
  if (op->flow == SIM_FLOW_BITS && lanes) {
    probe(warp, op, lanes, in, out);
  } else if (lanes) {
    op->run(warp, op, lanes);
    SIM_EACH_LANE(lane, lanes) {
      uint32_t bits = op->flow == SIM_FLOW_WARP ? UINT32_MAX : spread(op, in, lane);
      for (int o = 0; o < op->out_count; o++) out[o][lane] = bits;
    }
  }
  for (int o = 0; o < op->out_count; o++) {
    SIM_EACH_LANE(lane, lanes | unsure) {
      sim_set_unwritten(warp, op->out[o], lane, unsure >> lane & 1 ? UINT32_MAX : out[o][lane],
                        origin);
    }
  }
}

void sim_run_unwritten(sim_warp *warp, const sim_instruction *op, sim_lanes lanes,
                       sim_lanes unsure) {
  if (op->flow == SIM_FLOW_HANDLER || op->gather) {
    require_written(warp, op->guard, unsure,
                    op->ends_block ? "a branch" : "the guard of an instruction with effects");
  }
  for (int i = 0; i < op->control_inputs; i++) {
    require_written(warp, op->in[i], lanes,
                    op->ends_block ? "a branch" : "an address or a control operand");
  }
  if (op->flow != SIM_FLOW_HANDLER) {
    run_plain(warp, op, lanes, unsure);
    return;
  }
  warp->inputs_unwritten = true;
  op->run(warp, op, lanes);
  warp->inputs_unwritten = false;
}

void sim_unwritten_store(sim_warp *warp, uint32_t lane, sim_origin origin, uint64_t address) {
  sim_text destination;
  sim_text_clear(&destination);
  sim_describe_address(&destination, warp, address);
  sim_unwritten_fault(warp, lane, origin, destination.chars);
}
