/* A gap is a run of bytes that a kernel stored with unwritten bits. Its place and its neighbours
 * tell whether it can be the padding of a struct. */
#ifndef HARNESS_SIM_UNWRITTEN_GAPS_H
#define HARNESS_SIM_UNWRITTEN_GAPS_H

#include "harness/sim/context/allocation.h"

typedef enum { SIM_GAP_IS_PADDING, SIM_GAP_IS_DOUBTFUL, SIM_GAP_IS_DATA } sim_gap_verdict;

typedef struct {
  sim_gap_verdict verdict;
  uint64_t start, end; /* offsets */
} sim_gap;

/* The first of the worst gaps that reach into a range. With none, the verdict is padding. */
sim_gap sim_worst_gap(const sim_context *context, const sim_allocation *memory, uint64_t offset,
                      uint64_t bytes);

#endif
