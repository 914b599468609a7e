/* What the plan of the Mamba-2 backward pass gives its five launches.
 *
 * The pass is the scan and its mirror image in time, so each launch has one body for two sides. As
 * a reader, a token has C and dy, and looks back at the state S. As a writer, it has B and x, and
 * looks ahead at R, the state's gradient. "Columns" run along the state dim, and "channels" along
 * the head dim. Everything is cut into tiles of 64 x 64, so no size is compiled in. */
#ifndef KERNELS_SSD_BACKWARD_PARAMS_H
#define KERNELS_SSD_BACKWARD_PARAMS_H

#include "kernels/ssd/params.h"

enum { READER, WRITER };

enum {
  TILE = 64, /* tokens of a chunk, and channels or columns of a tile */
  TILE_BYTES = 2 * TILE * TILE,
  TILE_THREADS = 128, /* a warp has a band of 16 rows */
  STEPS_THREADS = 512,
  /* Of a chunk's 4 x 4 blocks of pairs of tokens, 10 are not masked. Each has 16 x 16 floats. */
  PAIRS_BYTES = 10 * 1024,
};

/* One chunk of one head. L is the running sum of d * A within the chunk. */
typedef struct {
  float level[TILE][2]; /* L in base 2, as the sum of two floats */
  float step[TILE];     /* d; 0 past the sequence's end */
  /* A token's weight on the way to its side's state: exp(L), and d exp(L_last - L). */
  float through[2][TILE];
} chunk_decays;

/* One token's sums over a head's channels, from which ddt, dA and dD follow. */
typedef struct {
  float pairs;   /* the loss through its pairs with the chunk's other tokens */
  float outside; /* the loss through its side's state; a writer's lacks the factor d */
  float direct;  /* a reader's dy . x; a writer's x R B, as far as R comes from this chunk */
  float overlap; /* some of the terms of sum(R * S) */
} token_sums;

typedef struct {
  tensor_view channels, dchannels; /* [token, head]: dy and dz, or x and dx */
  tensor_view columns, dcolumns;   /* [token, group]: C and dC, or B and dB */
  tensor_view first_state;         /* initial_state or dfinal_state */
  /* The rest are in the workspace. */
  tensor_view states; /* T [slot, head, channel]: S before the chunk, or R after it */
  tensor_view units;  /* f16 only: f32 [slot, head, tile of channels], for each tile of `states` */
  tensor_view pairs;  /* [slot, group, set]: PAIRS_BYTES of the gradient of C . B */
  tensor_view sums;   /* token_sums [slot, head, token] */
} backward_side;

/* Chunk c of sequence i, which starts at token t, has the slot t / TILE + i + c. */
typedef struct {
  ssm_tensors forward;
  backward_side sides[2];
  tensor_view dout, ddt, dinitial_state;
  uint64_t cu_seqlens, da, dd, ddt_bias;
  uint64_t chunks;    /* int2 [slot]: its first token and its length, which is 0 in a spare slot */
  tensor_view decays; /* chunk_decays [slot, head] */
  fast_divisor channel_tiles, column_tiles, groups;
  fast_divisor vectors; /* of 16 bytes, in a row of x */
  fast_divisor sets;    /* into which a group's heads are divided */
  int32_t set_heads;
  int32_t batch, slots;
} backward_params;

/* A stage of shared memory has two tiles and one chunk_decays. */
enum {
  STAGE_BYTES = sizeof(chunk_decays) + TILE_BYTES + TILE_BYTES,
  STATES_STAGES = 2,
  CHANNELS_STAGES = 4,
  COLUMNS_STAGES = 3,
  STATES_SCRATCH_BYTES = 64,
  STEPS_SHARED_BYTES = STEPS_THREADS / 32 * 3 * 4,
};

PLAN_AND_KERNEL int pipeline_bytes(int stages, int async_copies) {
  return (async_copies ? stages : 1) * STAGE_BYTES;
}

#endif
