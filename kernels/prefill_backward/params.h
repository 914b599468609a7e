/* What the backward plans pass to their kernels, and how much shared memory those use. */
#ifndef KERNELS_PREFILL_BACKWARD_PARAMS_H
#define KERNELS_PREFILL_BACKWARD_PARAMS_H

#include "kernels/common/params.h"

enum {
  BACKWARD_ROW_WARPS = 4, /* in a block of the launches before and after the main one */
  BACKWARD_TURNS = 8,     /* the most warps that add to one tile of dQ */
};

/* A slot belongs to one tile of queries of one head. */
typedef struct {
  uint64_t ticket;     /* u32: how many blocks have started */
  uint64_t turns;      /* u32 [slot, BACKWARD_TURNS]: how many tiles of keys have added to dQ */
  uint64_t row_terms;  /* f32 [slot, 2, rows]: the base-2 lse, then -delta */
  uint64_t dq_sums;    /* f32 [slot, rows / 16, channels / 8, 128], in the accumulators' blocks */
  uint64_t sink_parts; /* f32 [head, sequence, tile, BACKWARD_ROW_WARPS] */
  tensor_view dk_parts, dv_parts; /* f32 [token, KV head, part], if there are several parts */
} backward_workspace;

typedef struct {
  tensor_view q, k, v, out, lse, dout, dq, dk, dv; /* [token, head] */
  uint64_t cu_seqlens_q, cu_seqlens_k, dsinks;
  backward_workspace work;
  score_options options;
  float scale;
  int32_t head_dim, v_dim;
  int32_t batch;
  int32_t deterministic;
  int32_t group; /* query heads to a KV head */
  fast_divisor q_heads, kv_heads;

  int32_t rows, channels;   /* of a slot */
  fast_divisor query_tiles; /* in the longest sequence */
  int32_t sums_by_lane;     /* a block of dq_sums is [lane, 4], and not [4, lane] */

  /* A unit is one part of one group of one sequence. It has a block for each tile of keys. */
  fast_divisor parts;
  int32_t part_heads; /* the last part may have fewer */
  fast_divisor section_units, section_blocks;
} backward_params;

/* K and V, the stages of Q, dO and row terms, then P and dS. */
PLAN_AND_KERNEL int backward_mma_shared_bytes(int head_dim, int v_dim, int rows, int keys,
                                              int stages) {
  return tile_bytes(keys + stages * rows, 2 * head_dim) +
         tile_bytes(keys + stages * rows, 2 * v_dim) + stages * 8 * rows +
         2 * tile_bytes(rows, 2 * keys);
}

/* Two copies of dS, then either two of P or a piece of dQ for each of the eight consumer warps. */
PLAN_AND_KERNEL int backward_wgmma_exchange_bytes(int rows, int keys, int slices) {
  return 2 * tile_bytes(keys, 2 * rows) +
         (slices > 1 ? 2 * tile_bytes(keys, 2 * rows) : 8 * 16 * 64 * 4);
}

/* K and V, the stages of Q and dO, the exchange, the stages' row terms, then barriers. */
PLAN_AND_KERNEL int backward_wgmma_shared_bytes(int head_dim, int v_dim, int rows, int keys,
                                                int slices, int stages) {
  return tile_bytes(keys + stages * rows, 2 * head_dim) +
         tile_bytes(keys + stages * rows, 2 * v_dim) +
         backward_wgmma_exchange_bytes(rows, keys, slices) + stages * 8 * rows + 128;
}

#endif
