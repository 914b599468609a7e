// Finds the tile of rows behind a number, from the lengths on the device.
//
// A grid with the longest sequence's tiles for every sequence would be nearly empty when one long
// chunk joins many single tokens. Instead, a sequence's slots for tiles start at its first row over
// the tile's height, plus its own number. That leaves room for its tiles and at most one empty
// slot, and a search of cu_seqlens_q finds a slot's sequence with no table.
#ifndef KERNELS_PAGED_PREFILL_TILE_SLOTS_CUH
#define KERNELS_PAGED_PREFILL_TILE_SLOTS_CUH

#include "kernels/common/ptx.cuh"
#include "kernels/paged_prefill/tile_slots.h"

DEVICE int first_token(const slot_search &search, int64_t sequence) {
  return load_global<int>(search.cu_seqlens_q + 4 * sequence);
}

// The whole warp searches, 32 ways at a step.
DEVICE int sequence_at(const slot_search &search, int group, int slot) {
  int sequence = 0;
#pragma unroll 1
  for (int step = search.step; step > 0; step /= 32) {
    const int64_t own = sequence + int64_t(step) * lane_id();
    const bool begun =
        own < search.batch && first_slot(own, first_token(search, own) * group, ROWS) <= slot;
    sequence += step * __popc(__ballot_sync(kAllLanes, begun) >> 1);
  }
  return sequence;
}

struct SlotRows {
  int sequence, token, q_len;  // `token` is the sequence's first
  int first_row, rows;         // among the sequence's; a slot may have none

  // A sequence's tiles are counted back from its end, so the one with the most keys comes first.
  DEVICE SlotRows(const slot_search &search, int group, int slot) {
    sequence = sequence_at(search, group, slot);
    token = first_token(search, sequence);
    q_len = first_token(search, sequence + 1) - token;
    const int rank = slot - first_slot(sequence, token * group, ROWS);
    const int end = q_len * group - rank * ROWS;
    first_row = max(end - ROWS, 0);
    rows = rank < 0 ? 0 : end - first_row;
  }
};

#endif
