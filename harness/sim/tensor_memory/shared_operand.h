/* The matrices in shared memory that tcgen05.mma and cp read through a descriptor. */
#ifndef HARNESS_SIM_TENSOR_MEMORY_SHARED_OPERAND_H
#define HARNESS_SIM_TENSOR_MEMORY_SHARED_OPERAND_H

#include "harness/sim/instructions/shared_matrix.h"
#include "harness/sim/machine/memory.h"

sim_shared_matrix sim_read_descriptor(sim_warp *warp, uint32_t lane, const sim_slot *slots,
                                      bool mn_major, uint32_t element_bytes);

/* Reads 16 bytes of a block's matrix. With `bits` of 4 or 6, they are 16 elements of that size and
 * then padding, and each element goes to a byte, as tensor memory holds it. If any of it is
 * unwritten, this returns false and sets `origin`. */
bool sim_read_operand_cell(sim_warp *warp, const sim_access *access, const sim_block *block,
                           uint32_t offset, unsigned bits, sim_piece *piece, sim_origin *origin);

/* An e2m1 in a byte of its own lies in bits 2 to 5, where an e2m3 of the same value would. */
enum { SIM_E2M1_SHIFT = 2 };

#endif
