// The two consumers of Hopper's MLA kernels, after FlashMLA.
//
// The 64 x 512 output is too large for one warpgroup's registers, so each consumer owns half of the
// channels. Tiles of keys alternate between them, from the left: a tile's owner computes its scores
// and its softmax, and mails the weights and the softmax's state to the other. No score is computed
// twice.
//
// The product of the mailed weights is queued behind the next scores, and runs during their
// softmax. So a consumer waits for all of its products only twice for each pair of tiles.
#ifndef KERNELS_MLA_CONSUMER_CUH
#define KERNELS_MLA_CONSUMER_CUH

#include "kernels/common/wgmma.cuh"
#include "kernels/mla/buffers.cuh"

// `Keys` says how the keys arrive and which of them count:
//   static void await(unsigned tile, int part, int panel);  until that panel can be read
//   void mask(Scores &, int tile) const;                    with `tile` counted within the block's
//   keys
template <class T, class Keys>
class Consumer {
  using Scores = float[KEYS / 8][4];
  using Weights = uint32_t[KEYS / 16][4];
  enum { kMailFromLeft = 1, kMailFromRight };  // named barriers

  const DecodeBlock &block;
  const unsigned loaded;  // tiles before this block of keys
  const int half, first_row;
  const Keys keys{block, first_row};
  OnlineSoftmax softmax;
  float out[kHalfChannels / 8][4];

  // One box does for both directions, since a warp reads its letter before it answers.
  template <class Value>
  static DEVICE Value &mailed(int offset, int index = threadIdx.x % kWarpgroupThreads) {
    return shared_at<Value>(shared_base() + kMailboxOffset + offset + index * sizeof(Value));
  }
  static DEVICE uint4 &mailed_weights(int step) { return mailed<uint4>(step * 2048); }
  static DEVICE float2 &mailed_sums() { return mailed<float2>(8192); }
  static DEVICE float2 &mailed_peaks() {
    return mailed<float2>(9216, threadIdx.x % kWarpgroupThreads / 4);
  }

  template <int kCount>
  DEVICE void start_part(Scores &s, unsigned tile, int part, bool accumulate) const {
    const uint32_t q = shared_base() + part * kHalfPanels * ROWS * 128, k = buffer_of(tile, part);
#pragma unroll
    for (int step = 0; step < 4 * kCount; step++) {
      const int panel = step / 4, within = step % 4 * 32;
      if (within == 0) {
        Keys::await(tile, part, panel);
        wgmma_fence();
      }
      wgmma<T>(s, wgmma_operand<ROWS>(q, panel * ROWS * 128 + within),
               wgmma_operand<KEYS>(k, panel * kPanelBytes + within), accumulate || step > 0);
    }
  }

  // In the order in which the parts were freed, and so refilled.
  DEVICE void start_scoring(Scores &s, int tile) const {
    start_part<1>(s, loaded + tile, kRotary, false);
    const int own = recomputed(half);
    start_part<kHalfPanels>(s, loaded + tile, own, true);
    start_part<kHalfPanels>(s, loaded + tile, 1 - own, true);
    wgmma_commit();
  }

  DEVICE void weigh_and_mail(Scores &s, int tile, Weights &weights, float (&rescale)[2]) {
    part_empty(loaded + tile, kRotary).warp_arrive();
    keys.mask(s, tile);
    softmax.update<kLazySlack>(s, block.p.options.multiplier, rescale);
    to_operands<T>(weights, s);
#pragma unroll
    for (int i = 0; i < KEYS / 16; i++) {
      mailed_weights(i) = {weights[i][0], weights[i][1], weights[i][2], weights[i][3]};
    }
    mailed_sums() = {softmax.sum[0], softmax.sum[1]};
    if (lane_id() % 4 == 0) mailed_peaks() = {softmax.peak[0], softmax.peak[1]};
    barrier_arrive(kMailFromLeft + half, kConsumerThreads);
  }

  DEVICE void receive(Weights &weights, float (&rescale)[2]) {
    barrier_sync(kMailFromRight - half, kConsumerThreads);
    const float2 peaks = mailed_peaks(), sums = mailed_sums();
    rescale[0] = softmax.raise(0, peaks.x);
    rescale[1] = softmax.raise(1, peaks.y);
    softmax.sum[0] = sums.x, softmax.sum[1] = sums.y;
#pragma unroll
    for (int i = 0; i < KEYS / 16; i++) {
      const uint4 four = mailed_weights(i);
      weights[i][0] = four.x, weights[i][1] = four.y, weights[i][2] = four.z,
      weights[i][3] = four.w;
    }
  }

  DEVICE void start_adding(Weights &weights, const float (&rescale)[2], int tile) {
    rescale_if_raised(out, rescale);
    start_values<T>(out, weights, buffer_of(loaded + tile, half));
  }

  DEVICE void finish_adding(int tile) {
    wgmma_wait<0>(out);
    part_empty(loaded + tile, half).warp_arrive();
  }

  // Every tile but the first has one before it, whose weights come by mail.
  template <bool kFirst>
  DEVICE void own(int tile) {
    Scores s;
    Weights theirs, weights;
    float rescale[2];
    start_scoring(s, tile);
    if constexpr (!kFirst) {
      receive(theirs, rescale);
      start_adding(theirs, rescale, tile - 1);
    }
    wgmma_wait<!kFirst>(s);
    weigh_and_mail(s, tile, weights, rescale);
    if constexpr (!kFirst) finish_adding(tile - 1);
    start_adding(weights, rescale, tile);
    finish_adding(tile);
  }

 public:
  // `warp` is among the consumers'.
  DEVICE Consumer(const DecodeBlock &block, int warp, unsigned loaded)
      : block(block), loaded(loaded), half(warp / 4), first_row(warp % 4 * 16) {}

  // Attends to the block's keys and stores the result. Q must be there.
  DEVICE void run() {
    clear(out);
    if (block.split == 0) softmax.start_with_sinks(block.p.options, block.queries(first_row));
    const int tiles = block.tiles(KEYS);
    int tile = half;
    if (half == kLeft && tiles > 0) {
      own<true>(0);
      tile = 2;
    }
#pragma unroll 1
    for (; tile < tiles; tile += 2) own<false>(tile);

    // Q is freed only once the last letter is read, since new queries bring new letters.
    if (tile == tiles && tiles > 0) {
      Weights theirs;
      float rescale[2];
      receive(theirs, rescale);
      queries_empty().warp_arrive();
      start_adding(theirs, rescale, tile - 1);
      finish_adding(tile - 1);
    } else {
      queries_empty().warp_arrive();
    }
    if (first_row < block.rows) block.store<T, 1>(first_row, half * kHalfChannels, softmax, out);
  }
};

#endif
