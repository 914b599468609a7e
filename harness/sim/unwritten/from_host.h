/* The host's stores cannot be seen. So new managed and pinned memory holds a pattern, and what
 * still holds it when a kernel reads it is unwritten. */
#ifndef HARNESS_SIM_UNWRITTEN_FROM_HOST_H
#define HARNESS_SIM_UNWRITTEN_FROM_HOST_H

#include "harness/sim/machine/memory.h"

/* Whether it is such memory, and its first word has been written. */
bool sim_is_begun_by_host(const sim_allocation *memory);
/* For a piece that was just read from such memory. It clears the `written` bits of the pattern. */
void sim_find_pattern(const sim_allocation *memory, uint64_t offset, uint32_t bytes,
                      sim_piece *piece);

#endif
