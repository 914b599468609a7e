/* What the plan of prefill_wgmma passes to its kernel. */
#ifndef KERNELS_PREFILL_WGMMA_PARAMS_H
#define KERNELS_PREFILL_WGMMA_PARAMS_H

#include "kernels/prefill/params.h"
#include "kernels/wgmma_attention/params.h"

typedef struct {
  prefill_params tiles;      /* for finding them; the heads that share a tile count as one */
  prefill_schedule schedule; /* its `tiles` counts each share */
  consumer_params consumers;
  fast_divisor shares; /* blocks to a tile: the two of a pair, or one for each split of the keys */
  int32_t tile_tokens;
  int32_t box_tokens, box_rows; /* of one block's Q */
  int32_t split_keys;
} prefill_wgmma_params;

#endif
