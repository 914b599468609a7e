// Finds the tile of rows behind a number, from the lengths on the device.
//
// A grid with the longest sequence's tiles for every sequence would be nearly empty when one long
// chunk joins many single tokens. Instead, a sequence's slots for tiles start at its first row over
// the tile's height, plus its own number. That leaves room for its tiles and at most one empty
// slot, and a search of cu_seqlens_q finds a slot's sequence with no table.
#ifndef KERNELS_PAGED_PREFILL_TILE_SLOTS_CUH
#define KERNELS_PAGED_PREFILL_TILE_SLOTS_CUH

#include "kernels/paged_prefill/wgmma_params.h"
#include "kernels/wgmma_attention/packed_tile.cuh"

DEVICE int first_token(const paged_wgmma_params &p, int64_t sequence) {
  return load_global<int>(p.cu_seqlens_q + 4 * sequence);
}

// The whole warp searches, 32 ways at a step.
DEVICE int sequence_at(const paged_wgmma_params &p, int slot) {
  int sequence = 0;
#pragma unroll 1
  for (int step = p.search_step; step > 0; step /= 32) {
    const int64_t own = sequence + int64_t(step) * lane_id();
    const bool begun = own < p.batch &&
                       first_slot(own, first_token(p, own) * p.consumers.pack.value, ROWS) <= slot;
    sequence += step * __popc(__ballot_sync(kAllLanes, begun) >> 1);
  }
  return sequence;
}

struct Piece {
  int sequence, kv_head;
  PackedTile tile;  // it counts rows from the sequence's first

  // A sequence's tiles are counted back from its end, so the one with the most keys comes first.
  DEVICE Piece(const paged_wgmma_params &p, int index) {
    const int group = p.consumers.pack.value, slot_and_split = fast_divide(index, p.kv_heads);
    kv_head = index - slot_and_split * p.kv_heads.value;
    tile.split = tile.part = fast_divide(slot_and_split, p.slots);
    const int slot = slot_and_split - tile.split * p.slots.value;
    sequence = sequence_at(p, slot);

    tile.head = kv_head * group;
    tile.token = first_token(p, sequence);
    tile.kv_len = load_global<int>(p.kv_lens + 4ll * sequence);
    const int q_len = first_token(p, sequence + 1) - tile.token;
    const int rank = slot - first_slot(sequence, tile.token * group, ROWS);
    const int end = q_len * group - rank * ROWS;
    tile.position = tile.kv_len - q_len;
    tile.first_row = max(end - ROWS, 0);
    tile.rows = rank < 0 ? 0 : end - tile.first_row;
    if (tile.rows <= 0) return;

    // Tiles of keys start at multiples of KEYS, so that boxes line up with pages.
    tile.keys = tile.visibility(p.consumers, 0, ROWS).any;
    if (tile.keys.count() > 0) tile.keys.end = (tile.keys.end + KEYS - 1u) / KEYS * KEYS;
    tile.split_keys(p.splits, p.split_keys);
  }
};

#endif
