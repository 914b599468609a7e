/* What every plan of paged_prefill checks, and the options that it passes on. */
#ifndef KERNELS_PAGED_PREFILL_CHECKS_H
#define KERNELS_PAGED_PREFILL_CHECKS_H

#include "kernels/api/hr_paged_prefill.h"
#include "kernels/common/plans.h"

bool paged_prefill_check(const hr_paged_prefill_problem *problem, const hr_limits *limits,
                         hr_reason *reason);

/* With every sequence as long as the longest. Its queries and results have no place in memory. */
hr_decode_problem paged_prefill_as_decode(const hr_paged_prefill_problem *problem);

/* With a tree they are not causal: the kernel applies the tree to the new tokens. */
score_options paged_prefill_options(const hr_paged_prefill_problem *problem);

#endif
