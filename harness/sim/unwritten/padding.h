/* Unwritten bits on their way to global memory. That is a fault, unless they were only ever copied
 * and may be an unused part of a struct or a buffer. Those stay unwritten there, with a note of
 * where they came from. */
#ifndef HARNESS_SIM_UNWRITTEN_PADDING_H
#define HARNESS_SIM_UNWRITTEN_PADDING_H

#include "harness/sim/machine/memory.h"

/* For every request that stores registers in global memory. `spoiled` lanes have unwritten bits. */
void sim_check_global_stores(sim_warp *warp, const sim_request *request, sim_lanes spoiled);
/* For a piece with unwritten bits that a bulk copy has just read, after `earlier` others. */
void sim_check_global_copy(sim_warp *warp, uint32_t lane, uint64_t address, const sim_piece *piece,
                           uint32_t bytes, uint32_t earlier);
/* Exiting lanes can store nothing more next to their unwritten bytes. */
void sim_settle_stores(sim_warp *warp, sim_lanes lanes);
/* Readies memory for a piece with unwritten bits, and fills those with ones, which is NaN to a host
 * that reads them. Returns where global memory keeps the piece's written bits, or else NULL. */
uint8_t *sim_accept_unwritten(sim_warp *warp, const sim_access *access, uint64_t address,
                              sim_piece *piece, uint32_t bytes);

#endif
