/* Instructions that hold their lanes until the others arrive. */
#include "harness/sim/machine/report.h"
#include "harness/sim/unwritten/unwritten.h"

static const sim_instruction *instruction_of(const sim_warp *warp, uint32_t lane) {
  return &warp->run->function->code[warp->lane_pc[lane]];
}

/* `op` is where the lanes are, or NULL if each is at its own. */
sim_lanes sim_ready_lanes(const sim_warp *warp, const sim_instruction *op, sim_lanes arrived) {
  if (!arrived) return 0;
  sim_gather gather = (op ? op : instruction_of(warp, sim_first_lane(arrived)))->gather;
  if (gather == SIM_GATHER_ALIGNED || (op && gather == SIM_GATHER_BARRIER))
    return arrived == warp->live ? arrived : 0;
  sim_vector keys;
  SIM_EACH_LANE(lane, arrived) {
    keys[lane] = warp->slots[(op ? op : instruction_of(warp, lane))->in[0]][lane];
    if (gather == SIM_GATHER_MASK) keys[lane] &= warp->live;
  }
  sim_lanes ready = 0;
  for (sim_lanes group = 0; arrived; arrived &= ~group) {
    uint32_t key = keys[sim_first_lane(arrived)];
    group = 0;
    SIM_EACH_LANE(lane, arrived) group |= (sim_lanes)(keys[lane] == key) << lane;
    if (!((gather == SIM_GATHER_MASK ? key : warp->live) & ~group)) ready |= group;
  }
  return ready;
}

static bool can_meet(const sim_instruction *a, const sim_instruction *b) {
  return a == b || (a->gather != SIM_GATHER_ALIGNED && a->gather == b->gather && a->run == b->run &&
                    a->variant == b->variant && a->type == b->type && a->negated == b->negated &&
                    a->in_count == b->in_count && a->out_count == b->out_count);
}

/* Lanes from different lines bring their operands to the scratch slots, and run there as one. */
static void run_from_several_lines(sim_warp *warp, sim_lanes lanes) {
  if (warp->op->waits_for_block && warp->op->out_count) {
    sim_fault(warp, sim_first_lane(lanes), SIM_UNCHECKED,
              "the simulator cannot take a warp's votes at a barrier from several lines");
  }
  sim_slot scratch[SIM_SCRATCH_SLOTS];
  for (int i = 0; i < SIM_SCRATCH_SLOTS; i++) scratch[i] = SIM_SLOT_SCRATCH + i;
  sim_instruction merged = *warp->op;
  merged.in = scratch;
  merged.out = scratch + merged.in_count;
  SIM_EACH_LANE(lane, lanes) {
    for (int i = 0; i < merged.in_count; i++)
      sim_copy_lane(warp, merged.in[i], instruction_of(warp, lane)->in[i], lane);
  }
  sim_execute(warp, &merged, lanes);
  SIM_EACH_LANE(lane, lanes) {
    for (int i = 0; i < merged.out_count; i++)
      sim_copy_lane(warp, instruction_of(warp, lane)->out[i], merged.out[i], lane);
  }
}

static void run_together(sim_warp *warp, sim_lanes lanes) {
  bool one_line = true;
  warp->op = instruction_of(warp, sim_first_lane(lanes));
  SIM_EACH_LANE(lane, lanes) one_line &= instruction_of(warp, lane) == warp->op;
  if (one_line) {
    sim_execute(warp, warp->op, lanes);
  } else {
    run_from_several_lines(warp, lanes);
  }
  SIM_EACH_LANE(lane, lanes) warp->lane_pc[lane]++;
  warp->gathering &= ~lanes;
}

/* All of the warp waits. Lanes that wait for a mask are left to the report of a deadlock. */
static void check_split(sim_warp *warp) {
  SIM_EACH_LANE(lane, warp->live) {
    const sim_instruction *op = instruction_of(warp, lane);
    SIM_EACH_LANE(other, op->gather == SIM_GATHER_ALIGNED ? warp->live : 0) {
      const sim_instruction *elsewhere = instruction_of(warp, other);
      if (elsewhere == op || elsewhere->gather == SIM_GATHER_MASK) continue;
      warp->op = op;
      sim_text *report = sim_begin_report(warp, lane);
      sim_text_add(report, "the whole warp must run this instruction, but its lane %u is at ",
                   other);
      sim_describe_instruction(report, warp->run->function, elsewhere);
      sim_unwind(warp->worker, SIM_TRAP);
    }
  }
}

void sim_release_gathered(sim_warp *warp) {
  for (sim_lanes rest = warp->gathering, alike = 0; rest; rest &= ~alike) {
    const sim_instruction *op = instruction_of(warp, sim_first_lane(rest));
    alike = 0;
    SIM_EACH_LANE(lane, rest) alike |= (sim_lanes)can_meet(op, instruction_of(warp, lane)) << lane;
    sim_lanes ready = sim_ready_lanes(warp, NULL, alike);
    if (ready) run_together(warp, ready);
  }
  if (warp->gathering == warp->live) check_split(warp);
}
