// The online softmax of every attention kernel.
#ifndef KERNELS_COMMON_SOFTMAX_CUH
#define KERNELS_COMMON_SOFTMAX_CUH

#include "kernels/common/logits.cuh"
#include "kernels/common/mma.cuh"

// A peak may lag this far behind the largest logit. It then seldom moves, so the output seldom
// needs rescaling. Weights reach 2^8, which 16 bits hold as precisely as they hold 1.
constexpr int kLazySlack = 8;

// The state of the kRows rows that a thread works on, whether or not it shares them with others.
template <int kRows>
struct SoftmaxRows {
  // A finite floor under the peak spares rows that have seen no key from (-inf) - (-inf).
  static constexpr float kFloor = -3e38f;
  float peak[kRows];  // the largest base-2 logit so far, less at most the slack
  float sum[kRows];   // this thread's part of the sum of 2^(logit - peak)

  DEVICE SoftmaxRows() {
#pragma unroll
    for (int row = 0; row < kRows; row++) peak[row] = kFloor, sum[row] = 0;
  }

  // A sink is a first key with no value. Only one of a row's partial softmaxes may take it, and of
  // the threads that share that one, only one `counts_it`.
  DEVICE void start_with_sink(int row, const score_options &options, int head, bool counts_it) {
    if (!options.sinks) return;
    peak[row] = fmaxf(load_global<float>(options.sinks + 4ll * head) * kLog2E, kFloor);
    sum[row] = counts_it && peak[row] > kFloor ? 1 : 0;
  }

  // Raises a row's peak to `logit`, if that is more than kSlack above it. Returns the factor for
  // what was summed before, which is exactly 1 if the peak stays.
  template <int kSlack = 0>
  DEVICE float raise(int row, float logit) {
    const float raised = kSlack == 0                  ? fmaxf(peak[row], logit)
                         : logit - peak[row] > kSlack ? logit
                                                      : peak[row];
    const float factor = fast_exp2(peak[row] - raised);
    peak[row] = raised;
    sum[row] *= factor;
    return factor;
  }

  // Given the whole of a row's sum, returns the factor for its output. A row that saw nothing
  // stays 0, with a log-sum-exp of -inf.
  DEVICE float finish_row(int row, float total, float v_scale, float &lse) const {
    lse = (peak[row] + fast_log2(total)) * kLn2;
    return total == 0 ? 0 : v_scale * fast_reciprocal(total);
  }
};

// For accumulators of 16 rows. A lane holds two, each shared with the other lanes of its quad.
struct OnlineSoftmax : SoftmaxRows<2> {
  DEVICE void start_with_sinks(const score_options &options, const Queries &queries) {
#pragma unroll
    for (int row = 0; row < 2; row++) {
      start_with_sink(row, options, queries.head[row], lane_id() % 4 == 0);
    }
  }

  // Raises the peaks to these scores, and gives the factors by which to rescale the output so far.
  template <int kSlack, int kBlocks>
  DEVICE void raise_to(const float (&s)[kBlocks][4], float multiplier, float (&rescale)[2]) {
#pragma unroll
    for (int row = 0; row < 2; row++) {
      float even = s[0][2 * row], odd = s[0][2 * row + 1];
#pragma unroll
      for (int j = 1; j < kBlocks; j++) {
        even = fmaxf(even, s[j][2 * row]);
        odd = fmaxf(odd, s[j][2 * row + 1]);
      }
      float largest = fmaxf(even, odd);
      largest = fmaxf(largest, __shfl_xor_sync(kAllLanes, largest, 1));
      largest = fmaxf(largest, __shfl_xor_sync(kAllLanes, largest, 2));
      rescale[row] = raise<kSlack>(row, largest * multiplier);
    }
  }

  // Turns those scores into weights.
  template <int kBlocks>
  DEVICE void weigh(float (&s)[kBlocks][4], float multiplier) {
#pragma unroll
    for (int i = 0; i < kBlocks * 4; i++) {
      float &score = s[i / 4][i % 4];
      score = fast_exp2(fmaf(score, multiplier, -peak[i % 4 / 2]));
      sum[i % 4 / 2] += score;
    }
  }

  template <int kSlack = 0, int kBlocks>
  DEVICE void update(float (&s)[kBlocks][4], float multiplier, float (&rescale)[2]) {
    raise_to<kSlack>(s, multiplier, rescale);
    weigh(s, multiplier);
  }

  // Divides the output by the sum and multiplies it by `v_scale`.
  template <int kBlocks>
  DEVICE void finish(float (&out)[kBlocks][4], float v_scale, float (&lse)[2]) const {
    float factor[2];
#pragma unroll
    for (int row = 0; row < 2; row++) {
      float total = sum[row] + __shfl_xor_sync(kAllLanes, sum[row], 1);
      total += __shfl_xor_sync(kAllLanes, total, 2);
      factor[row] = finish_row(row, total, v_scale, lse[row]);
    }
    scale_rows(out, factor);
  }
};

// Skips the multiplications unless a peak rose somewhere in the warp.
template <int kBlocks>
DEVICE void rescale_if_raised(float (&out)[kBlocks][4], const float (&rescale)[2]) {
  if (__any_sync(kAllLanes, rescale[0] != 1 || rescale[1] != 1)) scale_rows(out, rescale);
}

#endif
