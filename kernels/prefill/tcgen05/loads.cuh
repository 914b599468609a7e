// The thread of prefill_tcgen05 that claims tiles of queries, and loads their Q, K and V.
#ifndef KERNELS_PREFILL_TCGEN05_LOADS_CUH
#define KERNELS_PREFILL_TCGEN05_LOADS_CUH

#include "kernels/prefill/schedule.cuh"
#include "kernels/prefill/tcgen05/buffers.cuh"

template <class T>
struct Loader {
  const prefill_params &p;
  const TensorMap &q_map, &k_map, &v_map;
  TileQueue queue;
  Slots<T> slots;
  Half<T> halves[2] = {{0}, {1}};

  // Q has one buffer, which the last tile still uses. Asking early hides the way from memory.
  DEVICE void prefetch_queries(const QueryTile &tile) const {
#pragma unroll 1
    for (int row = 0; row < tile.rows; row += kHalfRows) {
#pragma unroll
      for (int channel = 0; channel < HEAD_DIM; channel += 64) {
        asm volatile(
            "cp.async.bulk.prefetch.tensor.4d.L2.global [%0, {%1, %2, %3, %4}];" ::"l"(&q_map),
            "r"(channel), "r"(tile.token + row), "r"(tile.head), "r"(0));
      }
    }
  }

  DEVICE void load_queries(Half<T> &half, const QueryTile &tile) {
    if (half.keys_seen(tile, p.options).count() == 0) return;
    half.q_ring.wait_until_empty();
    half.q_ring.full().arrive_expecting(kQHalfBytes);
#pragma unroll
    for (int channel = 0; channel < HEAD_DIM; channel += 64) {
      tma_load(half.q().address + half.q().offset(0, channel), q_map, half.q_ring.full(), channel,
               tile.token + half.index * kHalfRows, tile.head, 0);
    }
    half.q_ring.turn++;
  }

  // Fills the next slot from `key` and `channel` on. Keys before the sequence's first become zeros.
  template <int kRows, int kChannels>
  DEVICE void load_slot(SharedTile<T, kRows, kChannels> slot, const TensorMap &map,
                        const QueryTile &tile, int key, int channel) {
    slots.wait_until_empty();
    slots.full().arrive_expecting(slot.kBytes);
    const int kv_head = fast_divide(tile.head, p.group);
#pragma unroll
    for (int row = 0; row < kRows; row += TCGEN05_BOX_KEYS) {
#pragma unroll
      for (int column = 0; column < kChannels; column += 64) {
        tma_load(slot.address + slot.offset(row, column), map, slots.full(), channel + column,
                 min(key + row, 0), kv_head, tile.kv_token + max(key + row, 0));
      }
    }
    slots.turn++;
  }

  DEVICE void load_tile(const QueryTile &tile) {
    const KeyRange keys = tile.visibility(p.options, 0, ROWS).any;
    if (keys.count() == 0) return;
    prefetch_queries(tile);
#pragma unroll 1
    for (int key = keys.end - KEYS; key + KEYS > keys.begin; key -= KEYS) {
#pragma unroll 1
      for (int i = 0; i < kKeySlots; i++) {
        load_slot(typename Slots<T>::Keys{slots.address()}, k_map, tile, key, 64 * i);
      }
      if (key + KEYS == keys.end) {
        load_queries(halves[0], tile);
        load_queries(halves[1], tile);
      }
#pragma unroll 1
      for (int i = 0; i < kValueSlots; i++) {
        load_slot(typename Slots<T>::Values{slots.address()}, v_map, tile, key + i * kSlotValues,
                  0);
      }
    }
  }

  DEVICE void run(const prefill_schedule &schedule) {
    for (uint32_t index = blockIdx.x; index < schedule.tiles; index = claim_tile(schedule)) {
      const QueryTile tile = tile_at<ROWS>(p, schedule, index);
      if (tile.rows <= 0) continue;
      queue.put(tile);
      load_tile(tile);
    }
    queue.put({});
  }
};

#endif
