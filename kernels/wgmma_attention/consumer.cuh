// The products and the softmax of FlashAttention-3, for Hopper's prefill kernels, dense and paged.
//
// Each consumer warpgroup owns 64 rows of a tile. It starts Q K^T for one tile of keys and P V for
// the previous one together, and does the softmax while P V runs. The consumers also take turns at
// starting their products, so one's softmax hides behind another's.
#ifndef KERNELS_WGMMA_ATTENTION_CONSUMER_CUH
#define KERNELS_WGMMA_ATTENTION_CONSUMER_CUH

#include "kernels/common/wgmma.cuh"
#include "kernels/decode/dependent_launch.cuh"
#include "kernels/wgmma_attention/team.cuh"

// The turns take the named barriers from 1 up to this one.
constexpr int kFirstFreeBarrier = 1 + kConsumers;

// Only the paged kernel has trees, and only the dense one has clusters.
template <class T, bool kPaged>
struct Consumer {
  using Scores = float[KEYS / 8][4];
  const consumer_params &p;
  const int warp;  // among the consumers'
  const int index = warp / 4, first_row = warp * 16;
  Buffers buffers;

  DEVICE bool has_tree() const { return kPaged && p.tree_mask.data; }
  DEVICE bool is_paired() const { return !kPaged && p.paired; }
  DEVICE bool is_in_team() const { return !kPaged && p.team > 1; }

  DEVICE void wait_for_turn() const { barrier_sync(1 + index, 2 * kWarpgroupThreads); }
  DEVICE void pass_turn() const {
    barrier_arrive(index + 1 == kConsumers ? 1 : index + 2, 2 * kWarpgroupThreads);
  }

  // In a pair, either producer may write both blocks' buffers.
  DEVICE void release(Ring<STAGES> &ring) const {
    const Mbarrier empty = ring.empty();
    ring.release();
    if (is_paired() && lane_id() == 0) arrive_in_block(empty, cluster_rank() ^ 1);
  }

  DEVICE void start_keys(Scores &s) const {
    start_scores<T, HEAD_DIM, ROWS>(s, recomputed(buffers.q_tile() + index * 64 * 128),
                                    buffers.k_tile(), [](int) {});
  }

  // A paged tile counts from its sequence's first query, so its position is the first draft's.
  DEVICE void mask(Scores &s, const PackedTile &tile, int key) const {
    mask_scores(s, p.options, tile.queries(p, first_row), tile.kv_len, KeysFrom(key));
    if (has_tree()) {
      const int upper = tile.upper_row(first_row);
      mask_drafts(s, {tile.at(p, p.tree_mask, upper), tile.at(p, p.tree_mask, upper + 8)},
                  {tile.position, tile.kv_len}, KeysFrom(key));
    }
  }

  // Releases Q too, once its last product is done.
  DEVICE void attend(const PackedTile &tile, KeyRange keys, OnlineSoftmax &softmax,
                     float (&out)[V_DIM / 8][4]) {
    KeyRange unmasked = tile.visibility(p, first_row, 16).all;
    if (has_tree()) unmasked.end = tile.position;
    int key = keys.end - KEYS;
    float rescale[2];
    const auto weigh = [&](Scores &s) {
      release(buffers.k);
      if (key <= keys.begin) buffers.q.release();
      if (p.options.rewritten) {
        rewrite_scores(s, p.options, tile.queries(p, first_row), KeysFrom(key));
      }
      if (!unmasked.covers(key, KEYS)) mask(s, tile, key);
      softmax.update<kLazySlack>(s, p.options.multiplier, rescale);
      // The branch also keeps ptxas from moving the wait for P V above the exponentials.
      pin(s);
      if (key > keys.begin) buffers.k.wait_until_full();
    };

    uint32_t weights[KEYS / 16][4];
    Scores first;
    buffers.k.wait_until_full();
    start_keys(first);
    wgmma_wait<0>(first);
    weigh(first);
    to_operands<T>(weights, first);
#pragma unroll 1
    while (key > keys.begin) {
      key -= KEYS;
      Scores s;
      wait_for_turn();
      start_keys(s);
      buffers.v.wait_until_full();
      start_values<T>(out, weights, buffers.v_tile());
      pass_turn();
      wgmma_wait<1>(s);
      weigh(s);
      wgmma_wait<0>(out);
      release(buffers.v);
      rescale_if_raised(out, rescale);
      to_operands<T>(weights, s);
    }
    buffers.v.wait_until_full();
    start_values<T>(out, weights, buffers.v_tile());
    wgmma_wait<0>(out);
    release(buffers.v);
  }

  // A consumer with no rows in a short tile only keeps the buffers and the turns moving.
  DEVICE void sit_out(KeyRange keys) {
    buffers.q.release();
#pragma unroll 1
    for (int key = keys.end; key > keys.begin; key -= KEYS) {
      buffers.k.wait_until_full();
      release(buffers.k);
      if (key < keys.end) {
        wait_for_turn();
        pass_turn();
      }
      buffers.v.wait_until_full();
      release(buffers.v);
    }
    if (is_in_team()) wait_for_team();
  }

  DEVICE void work_on(const PackedTile &tile, KeyRange keys) {
    OnlineSoftmax softmax;
    if (p.options.sinks && tile.split == 0) {
      softmax.start_with_sinks(p.options, tile.queries(p, first_row));
    }
    float out[V_DIM / 8][4];
    clear(out);
    if (keys.count() > 0) {
      attend(tile, keys, softmax, out);
    } else {
      buffers.q.release();
    }
    if (is_in_team() && !add_up_team(p.team, warp, softmax, out)) return;
    PackedTile(tile).store<T>(p, first_row, softmax, out);
  }

  DEVICE void run() {
    if (index + 1 == kConsumers) pass_turn();
    for (;;) {
      buffers.q.wait_until_full();
      const PackedTile &tile = buffers.tile();
      if (tile.rows == kNoMoreTiles) break;
      if (index * 64 < tile.rows) {
        work_on(tile, tile.keys);
      } else {
        sit_out(tile.keys);
      }
    }
    let_dependent_start();
    if (index == 0) wait_for_turn();  // leaves no barrier half reached
  }
};

#endif
