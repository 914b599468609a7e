/* What the plan of prefill_tcgen05 and the kernel must agree on. */
#ifndef KERNELS_PREFILL_TCGEN05_PARAMS_H
#define KERNELS_PREFILL_TCGEN05_PARAMS_H

#include "kernels/prefill/params.h"

enum {
  TCGEN05_BOX_ROWS = 128, /* the queries that one load brings */
  TCGEN05_BOX_KEYS = 64,
  TCGEN05_SLOT_BYTES = 16384,
};

/* Q, the slots for K and V, a factor for each row, then barriers and the tiles' descriptions. */
PLAN_AND_KERNEL int prefill_tcgen05_shared_bytes(int head_dim, int rows, int slots) {
  return tile_bytes(rows, 2 * head_dim) + slots * TCGEN05_SLOT_BYTES + 4 * rows + 512;
}

#endif
