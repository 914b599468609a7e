// How a score q.k becomes a base-2 logit, for options that are `rewritten`: the scale, the softcap
// and ALiBi.
//
// tanh.approx is good to 2^-11, which a cap of 50 makes an error of 0.02 in a logit: 25 times what
// f16 allows. So tanh is built from ex2 and rcp, as 1 - 2 / (e^2x + 1).
#ifndef KERNELS_COMMON_LOGITS_CUH
#define KERNELS_COMMON_LOGITS_CUH

#include "kernels/common/masks.cuh"

// Good to about 2^-19, where tanh.approx gives 2^-11. The series takes over where the other form
// would cancel.
DEVICE float precise_tanh(float x) {
  const float square = x * x;
  const float series = fmaf(x * square, fmaf(square, 2.0f / 15, -1.0f / 3), x);
  const float closed = fmaf(fast_reciprocal(fast_exp2(x * (2 * kLog2E)) + 1), -2.0f, 1.0f);
  return square < 1.0f / 64 ? series : closed;
}

// Calls `body` with the function that scales and caps a score, so that the choice among them is
// made outside its loop.
template <class Body>
DEVICE void with_cap(const score_options &options, Body body) {
  const float before = options.before_cap, after = options.after_cap;
  if (before == 0) {
    body([=](float score) { return score * after; });
  } else if (options.cap_exponent != 0) {
    body([&](float score) {
      const float power = fast_exp2(score * options.cap_exponent);
      return fmaf(fast_reciprocal(fmaf(power, 0.5f, 0.5f)), -after, after);
    });
  } else {
    body([=](float score) { return precise_tanh(score * before) * after; });
  }
}

// What a key's logit gains for each step away from the query. The options must have slopes.
DEVICE float alibi_slope(const score_options &options, int head) {
  return load_global<float>(options.alibi_slopes + 4ll * head) * -kLog2E;
}

DEVICE float add_alibi(float logit, float slope, float distance) {
  return fmaf(slope, fabsf(distance), logit);
}

template <class KeyOf>
DEVICE float distance_to(KeyOf key_of, int column, int position) {
  return key_of(column) - position;
}

// Consecutive keys need only one conversion a row.
DEVICE float distance_to(KeysFrom key_of, int column, int position) {
  return float(key_of(0) - position) + column;
}

// All of the above, on an accumulator of 16 rows.
template <int kBlocks, class KeyOf>
DEVICE void rewrite_scores(float (&s)[kBlocks][4], const score_options &options,
                           const Queries &queries, KeyOf key_of) {
  with_cap(options, [&](auto cap) {
#pragma unroll
    for (int i = 0; i < kBlocks * 4; i++) s[i / 4][i % 4] = cap(s[i / 4][i % 4]);
  });
  if (!options.alibi_slopes) return;
  const float slope[2] = {alibi_slope(options, queries.head[0]),
                          alibi_slope(options, queries.head[1])};
#pragma unroll
  for (int i = 0; i < kBlocks * 4; i++) {
    const int row = i % 4 / 2;
    const float distance = distance_to(key_of, i / 4 * 8 + i % 2, queries.position[row]);
    s[i / 4][i % 4] = add_alibi(s[i / 4][i % 4], slope[row], distance);
  }
}

#endif
