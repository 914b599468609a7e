/* What the prefill plans for persistent blocks that load by TMA have in common. */
#ifndef KERNELS_PREFILL_TMA_PLAN_H
#define KERNELS_PREFILL_TMA_PLAN_H

#include "kernels/prefill/prefill_plan.h"

bool prefill_check_mappable(const hr_prefill_problem *problem, hr_reason *reason);

/* Adds the maps of K and V, for tiles of `keys` keys. */
void prefill_add_key_maps(hr_launch *launch, const hr_prefill_problem *problem, int keys);

prefill_schedule prefill_schedule_of(const hr_prefill_problem *problem, const prefill_setup *setup,
                                     const hr_limits *limits, hr_address counter);

#endif
