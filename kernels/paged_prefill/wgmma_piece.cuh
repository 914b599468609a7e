// The work behind one of paged_wgmma's numbers: one split of one tile of one KV head.
#ifndef KERNELS_PAGED_PREFILL_WGMMA_PIECE_CUH
#define KERNELS_PAGED_PREFILL_WGMMA_PIECE_CUH

#include "kernels/paged_prefill/tile_slots.cuh"
#include "kernels/paged_prefill/wgmma_params.h"
#include "kernels/wgmma_attention/packed_tile.cuh"

struct Piece {
  int sequence, kv_head;
  PackedTile tile;  // it counts rows from the sequence's first

  DEVICE Piece(const paged_wgmma_params &p, int index) {
    const int group = p.consumers.pack.value, slot_and_split = fast_divide(index, p.kv_heads);
    kv_head = index - slot_and_split * p.kv_heads.value;
    tile.split = tile.part = fast_divide(slot_and_split, p.slots);
    const SlotRows found(p.search, group, slot_and_split - tile.split * p.slots.value);
    sequence = found.sequence;

    tile.head = kv_head * group;
    tile.token = found.token;
    tile.kv_len = load_global<int>(p.kv_lens + 4ll * sequence);
    tile.position = tile.kv_len - found.q_len;
    tile.first_row = found.first_row;
    tile.rows = found.rows;
    if (tile.rows <= 0) return;

    // Tiles of keys start at multiples of KEYS, so that boxes line up with pages.
    tile.keys = tile.visibility(p.consumers, 0, ROWS).any;
    if (tile.keys.count() > 0) tile.keys.end = (tile.keys.end + KEYS - 1u) / KEYS * KEYS;
    tile.split_keys(p.splits, p.split_keys);
  }
};

#endif
