#include "harness/sim/checks/in_flight.h"

#include "harness/sim/machine/report.h"

static bool lacks_fence(const sim_warp *warp, sim_touch touch, sim_hold_kind kind) {
  if (touch.fences != warp->wgmma_fences) return false;
  const sim_instruction *user = &warp->run->function->code[touch.pc];
  if (kind == SIM_HOLD_SOURCE) return !user->is_move;
  return !user->is_wgmma || user->shape.n != warp->op->shape.n ||
         user->shape.k != warp->op->shape.k;
}

static void check_fence(sim_warp *warp, sim_touch touch, sim_hold_kind kind) {
  if (!lacks_fence(warp, touch, kind) || sim_hazard_is_known(warp, SIM_RACE)) return;
  const sim_function *function = warp->run->function;
  sim_text user;
  sim_text_clear(&user);
  sim_describe_instruction(&user, function, &function->code[touch.pc]);
  sim_hazard(warp, 0, SIM_RACE, "no wgmma.fence lies between it and the use of its %s at %s",
             kind == SIM_HOLD_SOURCE ? "source register" : "accumulator", user.chars);
}

void sim_hold_slots(sim_warp *warp, const sim_slot *slots, int count, sim_hold_kind kind) {
  for (int i = 0; i < count; i++) {
    if (slots[i] < warp->run->function->first_register) continue;
    warp->holds[slots[i]] = (sim_hold){warp->wgmmas_issued, sim_current_pc(warp), kind};
    check_fence(warp, warp->touches[slots[i]], kind);
    if (kind == SIM_HOLD_ACCUMULATOR)
      warp->touches[slots[i]] = (sim_touch){warp->wgmma_fences, sim_current_pc(warp), true};
  }
}

static const sim_hold *find_hold(const sim_warp *warp, sim_slot slot) {
  return warp->holds[slot].wgmma > warp->wgmmas_done ? &warp->holds[slot] : NULL;
}

static void report_held(sim_warp *warp, sim_lanes lanes, const char *verb, const sim_hold *hold) {
  if (sim_is_suppressed(warp, SIM_RACE, &warp->run->function->code[hold->pc])) return;
  sim_text *report = sim_begin_report(warp, sim_first_lane(lanes));
  sim_text_add(report, "%s %s of the wgmma at ", verb,
               hold->kind == SIM_HOLD_SOURCE ? "a source register" : "an accumulator");
  sim_describe_instruction(report, warp->run->function, &warp->run->function->code[hold->pc]);
  sim_text_add(report, " before a wgmma.wait_group covers it");
  sim_unwind(warp->worker, SIM_RACE);
}

/* Compilers move and repack accumulators around loops, and ptxas removes those moves, so a
 * move only passes the hold on. */
static bool pass_on(sim_warp *warp, const sim_instruction *op) {
  const sim_hold *source = NULL;
  for (int i = 0; op->is_move && !source && i < op->in_count; i++) {
    if (warp->holds[op->in[i]].kind != SIM_HOLD_SOURCE) source = find_hold(warp, op->in[i]);
  }
  if (!source) return false;
  for (int i = 0; i < op->out_count; i++) {
    const sim_hold *target = find_hold(warp, op->out[i]);
    warp->holds[op->out[i]] =
        (sim_hold){source->wgmma, source->pc, target ? target->kind : SIM_HOLD_COPY};
  }
  return true;
}

static void check_held_slots(sim_warp *warp, const sim_instruction *op, sim_lanes lanes) {
  if (pass_on(warp, op)) return;
  /* A wgmma may go on accumulating into the registers of an earlier one. */
  int inputs = op->is_wgmma ? op->in_count - op->out_count : op->in_count;
  for (int i = 0; i < inputs; i++) {
    const sim_hold *hold = find_hold(warp, op->in[i]);
    if (hold && hold->kind != SIM_HOLD_SOURCE) report_held(warp, lanes, "reads", hold);
  }
  for (int i = 0; i < op->out_count && !op->is_wgmma; i++) {
    const sim_hold *hold = find_hold(warp, op->out[i]);
    if (!hold) continue;
    if (hold->kind != SIM_HOLD_COPY) report_held(warp, lanes, "overwrites", hold);
    warp->holds[op->out[i]].wgmma = 0;
  }
}

/* Compilers also put moves between a fence and its wgmmas, so a move only passes on its source's
 * latest use. Once a product since the fence has been waited for, though, a move of anything but a
 * result is the program's own: it starts a new sum. */
static void note_move(sim_warp *warp, const sim_instruction *op) {
  sim_touch touch = warp->touches[op->in[0]];
  for (int i = 1; i < op->in_count; i++) {
    if (warp->touches[op->in[i]].fences > touch.fences) touch = warp->touches[op->in[i]];
  }
  if (touch.fences != warp->wgmma_fences && !touch.is_result &&
      warp->wgmmas_done > warp->wgmmas_before_fence)
    touch = (sim_touch){warp->wgmma_fences, sim_current_pc(warp), false};
  for (int i = 0; i < op->out_count; i++) warp->touches[op->out[i]] = touch;
}

/* Only reads of results count: a zero that is about to be an accumulator may serve elsewhere too.
 */
static void note_use(sim_warp *warp, const sim_instruction *op) {
  sim_touch *touches = warp->touches;
  uint32_t pc = sim_current_pc(warp);
  for (int i = 0; i < op->in_count; i++) {
    if (touches[op->in[i]].is_result)
      touches[op->in[i]] = (sim_touch){warp->wgmma_fences, pc, true};
  }
  for (int i = 0; i < op->out_count; i++)
    touches[op->out[i]] = (sim_touch){warp->wgmma_fences, pc, false};
}

void sim_follow_registers(sim_warp *warp, const sim_instruction *op, sim_lanes lanes) {
  if (warp->wgmmas_issued != warp->wgmmas_done) check_held_slots(warp, op, lanes);
  if (op->is_move) {
    note_move(warp, op);
  } else if (!op->is_wgmma) {
    note_use(warp, op);
  }
}
