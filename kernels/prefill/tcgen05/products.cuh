// The thread of prefill_tcgen05 that starts all the products.
//
// A step gives each half in turn P V for its last tile of keys, then Q K^T for the next. The steps
// run on from one tile of queries into the next, so the tensor cores do not drain between them.
#ifndef KERNELS_PREFILL_TCGEN05_PRODUCTS_CUH
#define KERNELS_PREFILL_TCGEN05_PRODUCTS_CUH

#include "kernels/prefill/tcgen05/buffers.cuh"

template <class T>
struct Issuer {
  // Whether a half takes part in a tile of keys, and whether that is its first or its last.
  struct Share {
    bool any, first, last;
  };

  const prefill_params &p;
  Half<T> halves[2] = {{0, tensor_base()}, {1, tensor_base()}};
  TileQueue queue;
  Slots<T> slots;
  Share owed[2] = {};  // Q K^T has been started, and P V not yet

  DEVICE void start_scores(Half<T> &half, Share share, const Slots<T> &keys) {
    if (share.first) half.q_ring.wait_until_full();
#pragma unroll
    for (int i = 0; i < kKeySlots; i++) {
      const Slots<T> slot = keys.ahead(i);
      const uint32_t q = half.q().address + half.q().offset(0, 64 * i);
      slot.wait_until_full();
      if (64 * i + 64 <= HEAD_DIM) {
        start_product<T, KEYS, 64>(half.scores(), {q}, {slot.address()}, i > 0);
      } else {
        start_product<T, KEYS, HEAD_DIM % 64>(half.scores(), {q}, {slot.address()}, i > 0);
      }
    }
    arrive_after_products(half.scores_ready());
    if (share.last) {
      arrive_after_products(half.q_ring.empty());
      half.q_ring.turn++;
    }
  }

  DEVICE void start_values(Half<T> &half, Share share) {
    if (share.first) half.out_ring.wait_until_empty();
#pragma unroll
    for (int part = 0; part < kParts; part++) {
      const int key = part * kPartKeys;
      const Slots<T> slot = slots.ahead(key / kSlotValues);
      if (key % kSlotValues == 0) slot.wait_until_full();
      half.weights_ready(part).wait(half.steps);
      fence_after_barrier();
      start_product(half.out(), half.weights().template slice<kPartKeys>(key),
                    typename Slots<T>::Values{slot.address()}, key % kSlotValues,
                    !share.first || part > 0);
    }
    half.steps++;
    if (share.last) {
      arrive_after_products(half.out_ring.full());
      half.out_ring.turn++;
    }
  }

  template <int kCount>
  DEVICE void release_slots() {
#pragma unroll
    for (int i = 0; i < kCount; i++, slots.turn++) arrive_after_products(slots.empty());
  }

  // Some half takes part in every tile of keys that is loaded, so the shares tell what `slots`
  // holds.
  DEVICE void step(const KeyRange (&seen)[2], int key) {
    const bool has_values = owed[0].any || owed[1].any;
    const Slots<T> keys = slots.ahead(has_values ? kValueSlots : 0);
#pragma unroll
    for (int i = 0; i < 2; i++) {
      if (owed[i].any) start_values(halves[i], owed[i]);
      if (i == 1 && has_values) release_slots<kValueSlots>();
      owed[i] = {seen[i].meets(key, KEYS), key + KEYS >= seen[i].end, key <= seen[i].begin};
      if (owed[i].any) start_scores(halves[i], owed[i], keys);
    }
    if (owed[0].any || owed[1].any) release_slots<kKeySlots>();
  }

  // A tile with no keys, such as the one that ends the block, takes a step too, to pay what is
  // owed.
  DEVICE void run() {
    QueryTile tile;
    do {
      tile = queue.template take<false>();
      const KeyRange keys = tile.visibility(p.options, 0, ROWS).any;
      const KeyRange seen[2] = {halves[0].keys_seen(tile, p.options),
                                halves[1].keys_seen(tile, p.options)};
      int key = keys.end;
#pragma unroll 1
      do {
        key -= KEYS;
        step(seen, key);
      } while (key > keys.begin);
    } while (tile.rows > 0);
  }
};

#endif
