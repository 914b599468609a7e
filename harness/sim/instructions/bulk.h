/* One bulk copy or reduction on its way, to one block if it is a multicast. */
#ifndef HARNESS_SIM_INSTRUCTIONS_BULK_H
#define HARNESS_SIM_INSTRUCTIONS_BULK_H

#include "harness/sim/instructions/instructions.h"

/* The inputs are the target, the source, a size or the coordinates, any mbarrier and any mask. */
enum { SIM_BULK_SOURCE = 2, SIM_BULK_EXTENT = 4 };
enum { SIM_GATHERED_ROWS = 4 };

typedef struct {
  sim_warp *warp;
  uint32_t lane;
  bool reduces;
  sim_access read, write;
  sim_mbarrier *barrier; /* NULL for a copy that belongs to a bulk group */
  uint32_t rank;         /* of the block that a multicast is writing to */
  bool counts;           /* a multicast reads global memory once */
  uint64_t last_sector;
  uint32_t pieces; /* moved so far */
} sim_bulk_copy;

/* The ranks that a multicast writes to. Any other copy is made once. */
uint32_t sim_receivers(sim_warp *warp, const sim_instruction *op, uint32_t lane);
uint64_t sim_in_receiver(const sim_bulk_copy *copy, uint64_t address);
sim_bulk_copy sim_begin_bulk(sim_warp *warp, const sim_instruction *op, uint32_t lane,
                             uint32_t rank);
/* Neither range crosses a cell. */
void sim_move_piece(sim_bulk_copy *copy, uint64_t target, uint64_t source, uint32_t bytes,
                    sim_type type);
void sim_finish_bulk(sim_bulk_copy *copy, uint32_t bytes);

void sim_copy_box(sim_warp *warp, const sim_instruction *op, sim_lanes lanes);

#endif
