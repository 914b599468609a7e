/* The shared memory of sparse_mla_mma, for its plan and its kernel. Both sparse kernels take
 * decode's parameters: a token is a sequence, and its indices are its row of the page table. */
#ifndef KERNELS_SPARSE_MLA_PARAMS_H
#define KERNELS_SPARSE_MLA_PARAMS_H

#include "kernels/decode/params.h"

enum { SPARSE_WARP_KEYS = 16 }; /* that a warp takes at a time */

/* The longest slot of an fp8 cache. Only bf16 goes with a packed one. */
PLAN_AND_KERNEL int sparse_raw_bytes(int head_dim, int bf16) { return bf16 ? 656 : head_dim; }

/* A stage holds keys as the cache has them. `raw_bytes` is 0 for a 16-bit cache. */
PLAN_AND_KERNEL int sparse_stage_bytes(int keys, int head_dim, int raw_bytes) {
  return raw_bytes ? keys * raw_bytes : tile_bytes(keys, 2 * head_dim);
}

/* With fp8, the tile that keys are unpacked into; and then the stages. */
PLAN_AND_KERNEL int sparse_keys_bytes(int keys, int head_dim, int stages, int raw_bytes) {
  return (raw_bytes ? tile_bytes(keys, 2 * head_dim) : 0) +
         stages * sparse_stage_bytes(keys, head_dim, raw_bytes);
}

/* The slices' partial scores, which lie after the keys. */
PLAN_AND_KERNEL int sparse_exchange_bytes(int warps) { return warps * 16 * SPARSE_WARP_KEYS * 4; }

/* Last comes a byte for each key of each stage, which says whether there is one. */
PLAN_AND_KERNEL int sparse_shared_bytes(int keys, int head_dim, int warps, int stages,
                                        int raw_bytes) {
  return sparse_keys_bytes(keys, head_dim, stages, raw_bytes) + sparse_exchange_bytes(warps) +
         stages * keys;
}

#endif
