/* The tile of Hopper's MLA kernels, for their plans and their code. */
#ifndef KERNELS_MLA_PARAMS_H
#define KERNELS_MLA_PARAMS_H

#include "kernels/decode/params.h"

enum {
  MLA_WGMMA_MAILBOX_BYTES = 128 * 74,
  MLA_WGMMA_BARRIER_BYTES = 448,
  MLA_WGMMA_NOTE_BYTES = 64
};

/* Q, the stages of the cache, what the consumers mail each other, the barriers, and the producer's
 * note to the consumers. */
PLAN_AND_KERNEL int mla_wgmma_shared_bytes(int head_dim, int rows, int keys, int stages) {
  return tile_bytes(rows + stages * keys, 2 * head_dim) + MLA_WGMMA_MAILBOX_BYTES +
         MLA_WGMMA_BARRIER_BYTES + MLA_WGMMA_NOTE_BYTES;
}

#endif
