/* The shared memory of sparse_mla_mma, for its plan and its kernel. Both sparse kernels take
 * decode's parameters: a token is a sequence, and its indices are its row of the page table. */
#ifndef KERNELS_SPARSE_MLA_PARAMS_H
#define KERNELS_SPARSE_MLA_PARAMS_H

#include "kernels/decode/params.h"

enum {
  SPARSE_WARP_KEYS = 16,  /* that a warp takes at a time */
  SPARSE_RAW_BYTES = 656, /* the longest slot of an fp8 cache */
};

/* A stage holds keys as the cache has them. */
PLAN_AND_KERNEL int sparse_stage_bytes(int keys, int head_dim, int fp8) {
  return fp8 ? keys * SPARSE_RAW_BYTES : tile_bytes(keys, 2 * head_dim);
}

/* With fp8, the tile that keys are unpacked into; and then the stages. */
PLAN_AND_KERNEL int sparse_keys_bytes(int keys, int head_dim, int stages, int fp8) {
  return (fp8 ? tile_bytes(keys, 2 * head_dim) : 0) +
         stages * sparse_stage_bytes(keys, head_dim, fp8);
}

/* The slices' partial scores, which lie after the keys. */
PLAN_AND_KERNEL int sparse_exchange_bytes(int warps) { return warps * 16 * SPARSE_WARP_KEYS * 4; }

/* Last comes a byte for each key of each stage, which says whether there is one. */
PLAN_AND_KERNEL int sparse_shared_bytes(int keys, int head_dim, int warps, int stages, int fp8) {
  return sparse_keys_bytes(keys, head_dim, stages, fp8) + sparse_exchange_bytes(warps) +
         stages * keys;
}

#endif
