/* What the delta rule's plans pass to their kernels, and how much shared memory those use. */
#ifndef KERNELS_DELTA_PARAMS_H
#define KERNELS_DELTA_PARAMS_H

#include "kernels/common/params.h"

/* The tensors of the scan and of the step. An absent one has the address 0. */
typedef struct {
  tensor_view q, k;                       /* [token, key head] */
  tensor_view v, g, beta, out;            /* [token, head] */
  tensor_view initial_state, final_state; /* [sequence, head, channel of k] */
  fast_divisor heads;
  fast_divisor group; /* heads to a key head */
  int32_t head_dim, v_dim;
  int32_t channel_gate, qk_l2norm;
  float scale;
} delta_tensors;

enum {
  DELTA_MAX_WIDTH = 256,
  DELTA_CHUNK = 16,   /* tokens */
  DELTA_COLUMNS = 64, /* of the state, for one block of the walk */
  DELTA_THREADS = 128,
  DELTA_RECORD_BYTES = 1280,  /* a ChunkRecord, less the decays of a gate for each channel */
  DELTA_SCRATCH_BYTES = 2688, /* for each warp that prepares a chunk */
};

typedef struct {
  delta_tensors tensors;
  uint64_t cu_seqlens;
  tensor_view records; /* [slot, head]: see first_slot */
  /* The tiles that the walk multiplies. They are q, k and k, or with a gate for each channel,
   * decayed copies in the workspace. */
  tensor_view queries, read_keys, write_keys; /* [token, head / tile_group] */
  fast_divisor tile_group;
  fast_divisor tiles; /* the walk's blocks for one head */
  int32_t batch;
} delta_scan_params;

PLAN_AND_KERNEL int delta_record_bytes(int head_dim, int channel_gate) {
  return DELTA_RECORD_BYTES + (channel_gate ? 4 * head_dim : 0);
}

/* One chunk's values, record, queries and keys. `width` is the head dim as compiled. */
PLAN_AND_KERNEL int delta_stage_bytes(int width, int channel_gate) {
  return tile_bytes(DELTA_CHUNK, 2 * DELTA_COLUMNS) + delta_record_bytes(width, channel_gate) +
         (channel_gate ? 3 : 2) * tile_bytes(DELTA_CHUNK, 2 * width);
}

/* A chunk takes less time than a load from memory, so several are in flight. */
PLAN_AND_KERNEL int delta_stages(int width, int async_copies) {
  if (!async_copies) return 2;
  return width > 128 ? 3 : 4;
}

enum {
  DELTA_STEP_ROWS = 8, /* of the state, for one thread, which has four columns of each */
  DELTA_STEP_MAX_THREADS = 512,
  DELTA_STEP_TOKEN_BYTES = 4 * DELTA_MAX_WIDTH * 4 + 16,
  DELTA_STEP_THREAD_BYTES = 32,
};

typedef struct {
  delta_tensors tensors;
  fast_divisor tiles; /* blocks for one head */
  fast_divisor team;  /* threads along a row of the block's tile */
} delta_step_params;

#endif
