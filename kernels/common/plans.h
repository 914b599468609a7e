/* Checks and conversions that launch plans share. A check returns false with the reason. */
#ifndef KERNELS_COMMON_PLANS_H
#define KERNELS_COMMON_PLANS_H

#include "kernels/api/hr_attention.h"
#include "kernels/api/hr_kernel.h"
#include "kernels/common/params.h"

static inline int64_t plan_ceil_div(int64_t a, int64_t b) { return (a + b - 1) / b; }
static inline int64_t plan_min(int64_t a, int64_t b) { return a < b ? a : b; }
static inline int64_t plan_max(int64_t a, int64_t b) { return a > b ? a : b; }

/* The product of non-negative counts, which stops at INT64_MAX. */
int64_t plan_product(int64_t a, int64_t b);

/* `value` is from 1 to INT32_MAX. */
fast_divisor plan_divisor(int64_t value);

/* The view of the first `dims` dimensions. */
tensor_view plan_view(const hr_tensor *tensor, int dims);

/* Whether the address and every outer stride in use is a multiple of `bytes`. */
bool plan_is_aligned(const hr_tensor *tensor, int bytes);

/* The tensor has this dtype and rank, contiguous rows, and is aligned to `bytes`. */
bool plan_check_tensor(const hr_tensor *tensor, const char *name, hr_dtype dtype, int rank,
                       int bytes, hr_reason *reason);

/* The device's tensor cores take this dtype. */
bool plan_check_dtype(hr_dtype dtype, const hr_limits *limits, hr_reason *reason);

/* A count, such as a grid's blocks, fits 31 bits. */
bool plan_check_count(int64_t count, const char *what, hr_reason *reason);

bool plan_check_hopper(const hr_limits *limits, hr_reason *reason);

/* The heads, head dims and options of q, k and v, each of which ends in [head, channel]. */
bool plan_check_attention(const hr_tensor *q, const hr_tensor *k, const hr_tensor *v,
                          const hr_attention_options *options, hr_reason *reason);

/* All of the above, for each tensor of a prefill. */
bool plan_check_prefill(const hr_prefill_problem *problem, const hr_limits *limits,
                        hr_reason *reason);

score_options plan_score_options(const hr_attention_options *options, float k_scale);

/* A dimension's stride as a tensor map takes it. One that is never stepped along may be anything.
 */
uint64_t plan_map_stride(const hr_tensor *tensor, int dim);

bool plan_check_mappable(const hr_tensor *tensor, const char *name, hr_reason *reason);

/* Maps of a tensor [token, head, channel] whose box is one panel of `rows` rows. The coordinates of
 * the first are channel, token, head and 0. Those of the second are channel, row of the tile, head,
 * and the token at which the tile starts; a negative row fills the start of the box with zeros. */
hr_tensor_map plan_token_map(const hr_tensor *tensor, int rows);
hr_tensor_map plan_tile_map(const hr_tensor *tensor, int rows);

#endif
