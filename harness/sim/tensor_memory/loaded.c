#include "harness/sim/tensor_memory/loaded.h"

#include "harness/sim/tensor_memory/access.h"

void sim_note_tensor_load(sim_warp *warp) {
  const sim_instruction *op = warp->op;
  for (int i = 0; i < op->out_count; i++) warp->load_times[op->out[i]] = warp->time;
  warp->open_load = warp->time++;
}

/* ptxas drops moves, so they use nothing. A warp's loads end in order. */
void sim_follow_loaded_registers(sim_warp *warp, const sim_instruction *op) {
  uint32_t latest = 0;
  for (int i = 0; i < op->in_count; i++) {
    if (warp->load_times[op->in[i]] > latest) latest = warp->load_times[op->in[i]];
  }
  for (int i = 0; i < op->out_count; i++) warp->load_times[op->out[i]] = op->is_move ? latest : 0;
  if (op->is_move || latest <= warp->used_load) return;
  warp->used_load = latest;
  if (latest == warp->open_load) warp->open_load = 0;
  sim_lanes_learn(warp, warp->live, sim_use_agent(warp), latest);
}
