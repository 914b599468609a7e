/* What the plans of the scan and the step share. */
#ifndef KERNELS_DELTA_DELTA_PLAN_H
#define KERNELS_DELTA_DELTA_PLAN_H

#include "kernels/api/hr_delta.h"
#include "kernels/common/plans.h"
#include "kernels/delta/params.h"

bool delta_plan_check(const hr_delta_problem *problem, const hr_limits *limits, hr_reason *reason);
delta_tensors delta_plan_tensors(const hr_delta_problem *problem);

#endif
