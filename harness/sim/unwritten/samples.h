/* A few values that an unwritten word may really have. What was only read has fixed extreme ones,
 * and each instruction is run on them too. So they need no rule for any instruction, and a sample
 * that leads outside a table shows a fault where bounds only fail to rule one out. They decide
 * between a fault and a hazard, and never excuse anything. */
#ifndef HARNESS_SIM_UNWRITTEN_SAMPLES_H
#define HARNESS_SIM_UNWRITTEN_SAMPLES_H

#include "harness/sim/unwritten/unwritten.h"

typedef sim_vector sim_sampled_outputs[SIM_SAMPLES][SIM_MAX_PLAIN_SLOTS];

/* For a written word, each is its value. */
uint32_t sim_word_sample(const sim_word_copy *word, int index);
uint32_t sim_sample(const sim_warp *warp, sim_slot slot, uint32_t lane, int index);
/* The first comes before the instruction's real run, and the second once its facts are set. */
void sim_run_samples(sim_warp *warp, const sim_instruction *op, sim_lanes lanes,
                     sim_sampled_outputs outputs);
void sim_keep_samples(sim_warp *warp, const sim_instruction *op, sim_lanes lanes,
                      sim_sampled_outputs outputs);
/* Gives the lanes' words the fixed ones again. */
void sim_drop_samples(sim_warp *warp, const sim_slot *slots, uint32_t count, sim_lanes lanes);

#endif
