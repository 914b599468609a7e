/* Attention's backward pass in float32 and 16 bits, in the ways that kernels do it. */
#ifndef TESTS_BACKWARD_EMULATION_H
#define TESTS_BACKWARD_EMULATION_H

#include "harness/cases/ops/workload.h"

/* With none, it is FlashAttention-2's arithmetic, but rounds dk and dv only once. */
enum {
  /* A correct kernel may do any of these. */
  OWN_FORWARD = 1 << 0, /* out and lse are a 16-bit forward pass's, and not the given ones */
  EXACT_DELTA = 1 << 1, /* delta is the sum of p * dp */
  SCALES_DS_FIRST = 1 << 2,
  ROUNDS_EACH_HEAD = 1 << 3,
  ROUGH_TANH = 1 << 4,
  ALL_FAIR = (1 << 5) - 1,

  /* Bugs. */
  ROUNDS_DELTA = 1 << 5,
  ROUNDS_DP = 1 << 6,
  ROUNDS_LSE = 1 << 7,
  ROUNDS_SUMS = 1 << 8,
  NO_SOFTCAP_FACTOR = 1 << 9,
  NO_DELTA = 1 << 10,
  DROPS_A_KEY = 1 << 11,     /* each query's last, from dq */
  TAKES_ZERO_KEY = 1 << 12,  /* as a tile's padding would give, if it were not masked */
  SCALES_TOO_MUCH = 1 << 13, /* dk, by eight rounding units */
};

/* Writes the gradients of a packed, dense workload with one sequence. */
void emulate_backward(const workload *load, int ways);

#endif
