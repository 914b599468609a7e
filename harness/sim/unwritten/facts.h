/* What is known of an unwritten integer besides its bits: the sum that it is, so that a term which
 * is added and then subtracted cancels, and its bounds, so that it can index a table. Only copies
 * and the instructions with a sim_algebra keep such facts; any other result has none. */
#ifndef HARNESS_SIM_UNWRITTEN_FACTS_H
#define HARNESS_SIM_UNWRITTEN_FACTS_H

#include "harness/sim/machine/memory.h"
#include "harness/sim/unwritten/unwritten.h"

/* What an instruction's result will be in one lane, whatever the unwritten bits hold. */
typedef struct {
  uint64_t settled, value; /* some bits, and what they are */
  uint64_t unspoiled;      /* bits that the handler gets right */
  sim_facts facts[2];
} sim_forecast;

typedef struct {
  uint64_t low, high;
} sim_bounds;

/* The forecast is made before the instruction runs, and applied once its marks are set. */
sim_forecast sim_make_forecast(sim_warp *warp, const sim_instruction *op, uint32_t lane);
void sim_apply_forecast(sim_warp *warp, const sim_instruction *op, uint32_t lane,
                        const sim_forecast *forecast);
/* The parts of it. `operands` has the first slot of each input. */
void sim_forecast_sum(sim_warp *warp, const sim_instruction *op, const sim_slot *const *operands,
                      uint32_t lane, sim_forecast *forecast);
void sim_forecast_xor(sim_warp *warp, const sim_instruction *op, const sim_slot *const *operands,
                      uint32_t lane, sim_forecast *forecast);
void sim_forecast_bounds(const sim_warp *warp, const sim_instruction *op,
                         const sim_slot *const *operands, uint32_t lane, sim_forecast *forecast);

/* A name for an unwritten value that nothing else is known to equal. */
uint64_t sim_new_name(sim_worker *worker);
/* The facts for a copy of a register. It is given a name first, so that the two are known equal. */
sim_facts sim_share_facts(sim_warp *warp, sim_slot slot, uint32_t lane);
/* Each of these does nothing for a written word. The last two follow the load or the store. */
void sim_set_facts(sim_warp *warp, sim_slot slot, uint32_t lane, sim_facts facts);
void sim_load_facts(sim_warp *warp, const sim_request *request, sim_slot slot, uint32_t offset);
void sim_store_facts(sim_warp *warp, const sim_request *request, sim_slot slot, uint32_t offset);

sim_bounds sim_word_bounds(const sim_word_copy *word);
/* Of a number of up to 64 bits, taken as unsigned. */
uint64_t sim_number_value(const sim_warp *warp, const sim_slot *slots, unsigned bits,
                          uint32_t lane);
uint64_t sim_number_unwritten(const sim_warp *warp, const sim_slot *slots, unsigned bits,
                              uint32_t lane);
sim_bounds sim_number_bounds(const sim_warp *warp, const sim_slot *slots, unsigned bits,
                             uint32_t lane);

/* For a load: the lanes whose address is unwritten, but aligned and within one variable or
 * allocation. That is a hazard if only the samples say so. It gives them unwritten results. */
sim_lanes sim_load_by_unwritten_address(sim_warp *warp, const sim_instruction *op, sim_lanes lanes);

#endif
