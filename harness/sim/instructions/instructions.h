/* The instruction families. Each file holds one family's decoders and handlers. */
#ifndef HARNESS_SIM_INSTRUCTIONS_INSTRUCTIONS_H
#define HARNESS_SIM_INSTRUCTIONS_INSTRUCTIONS_H

#include "harness/sim/checks/global.h"
#include "harness/sim/machine/memory.h"
#include "harness/sim/machine/report.h"
#include "harness/sim/ptx/decoder.h"
#include "harness/sim/unwritten/unwritten.h"

/* A family's table ends with a row of zeros. `variant` is in the instruction when `decode` runs. */
typedef struct {
  const char *name;
  sim_decode_function *decode;
  uint8_t variant;
} sim_opcode;

extern const sim_opcode sim_integer_opcodes[], sim_carry_opcodes[], sim_bit_opcodes[],
    sim_float_opcodes[], sim_compare_opcodes[], sim_convert_opcodes[], sim_move_opcodes[],
    sim_load_store_opcodes[], sim_atomic_opcodes[], sim_control_opcodes[], sim_barrier_opcodes[],
    sim_lane_opcodes[], sim_mma_opcodes[], sim_wmma_opcodes[], sim_matrix_move_opcodes[],
    sim_cp_async_opcodes[], sim_mbarrier_opcodes[], sim_wgmma_opcodes[], sim_tensor_map_opcodes[],
    sim_video_opcodes[], sim_cluster_opcodes[], sim_stack_opcodes[], sim_fence_opcodes[],
    sim_tcgen05_opcodes[], sim_launch_control_opcodes[];

void sim_decode_opcode(sim_decoder *decoder);
void sim_decode_return(sim_decoder *decoder);
/* The operands `d, variable + offset` of mov and cvta. */
void sim_decode_address_of(sim_decoder *decoder, sim_type type, uint64_t window);
void sim_decode_bulk(sim_decoder *decoder, bool reduces);
void sim_decode_cluster_barrier(sim_decoder *decoder);
void sim_decode_async_store(sim_decoder *decoder, bool reduces);
void sim_decode_zero_fill(sim_decoder *decoder);
void sim_decode_copy_arrival(sim_decoder *decoder);

/* A plain instruction: one result from up to four inputs, lane by lane. */
void sim_plain(sim_decoder *decoder, sim_lane_function *lane, sim_type result, int inputs,
               const sim_type *types);
/* The same, where the result and all inputs have one type. A packed type is taken apart first, so
 * `lane` sees one element. */
void sim_plain_uniform(sim_decoder *decoder, sim_lane_function *lane, sim_type type, int inputs);
void sim_run_plain(sim_warp *warp, const sim_instruction *op, sim_lanes lanes);
void sim_run_nothing(sim_warp *warp, const sim_instruction *op, sim_lanes lanes);

typedef struct {
  const char *spelling;
  sim_handler *run;
} sim_vector_form;
extern const sim_vector_form sim_vector_forms[];
extern const size_t sim_vector_form_count;
/* A handler that does all 32 lanes at once, for the commonest spellings; else NULL. */
sim_handler *sim_vector_handler(sim_word spelling);
/* For handlers with effects, all of whose inputs so far must be written. */
void sim_effect(sim_decoder *decoder, sim_handler *run);

#define SIM_LANE_FUNCTION(name)                                                                \
  static uint64_t name(__attribute__((unused)) const sim_instruction *op,                      \
                       __attribute__((unused)) uint64_t a, __attribute__((unused)) uint64_t b, \
                       __attribute__((unused)) uint64_t c, __attribute__((unused)) uint64_t d)

/* The operations of atom, red and the bulk reductions. */
void sim_need_reduction(sim_decoder *decoder, bool with_exchanges);
/* Combines `operand` into memory, and returns what was there. */
bool sim_reduce_piece(sim_warp *warp, const sim_access *access, sim_type type, uint64_t address,
                      uint32_t bytes, const sim_piece *operand, const sim_piece *swapped,
                      sim_piece *old);

/* Fills each lane's piece with the low `bits` of each slot. Of unwritten ones, only padding may
 * go to global memory. */
void sim_pack_slots(sim_warp *warp, sim_request *request, const sim_slot *slots, int count,
                    unsigned bits);
/* Fills a slot from bit `position` of each lane's piece. */
void sim_unpack_slot(sim_warp *warp, const sim_request *request, sim_slot slot, unsigned position,
                     sim_type type, sim_lanes unwritten);

/* The lanes that run a .sync instruction with `lane`, whose mask must name it. */
sim_lanes sim_members(sim_warp *warp, const sim_instruction *op, sim_lanes lanes, uint32_t lane);

/* Lanes that name each other must name the same mask. */
void sim_check_masks(sim_warp *warp, const sim_instruction *op, sim_lanes lanes);

void sim_commit_group(sim_groups *groups, sim_lanes lanes, uint32_t time);
/* The time of the newest group that a wait for all but `pending` covers; 0 if none. */
uint32_t sim_awaited_time(const sim_groups *groups, uint32_t lane, uint32_t pending);
void sim_decode_group_wait(sim_decoder *decoder, sim_handler *run);

/* The blocks that a multicast's mask names, a bit each. */
uint32_t sim_multicast_ranks(sim_warp *warp, uint32_t lane, sim_slot mask);
void sim_require_pairs(sim_warp *warp, uint32_t lane);
/* An address operand that must lie in the block's own shared memory. */
uint64_t sim_own_shared_address(sim_warp *warp, uint32_t lane, const sim_slot *slots, int index);

/* The access that a bulk copy makes, and its completion on an mbarrier. */
sim_mbarrier *sim_use_mbarrier(sim_warp *warp, uint32_t lane, uint64_t address);
sim_mbarrier *sim_use_mbarrier_for_copy(sim_warp *warp, uint32_t lane, uint64_t address);
sim_access sim_copy_access(sim_warp *warp, uint32_t lane, sim_mbarrier *barrier);
/* A signal that lands some time after its instruction. If the mbarrier is another block's, that
 * block must wait for it before it exits. */
void sim_note_late_signal(sim_warp *warp, uint32_t lane, sim_mbarrier *barrier);
void sim_complete_copy(sim_warp *warp, sim_mbarrier *barrier, uint32_t bytes);

#endif
