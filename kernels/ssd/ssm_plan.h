/* What the plans of the scan, the step and the backward pass have in common. */
#ifndef KERNELS_SSD_SSM_PLAN_H
#define KERNELS_SSD_SSM_PLAN_H

#include "kernels/api/hr_ssm.h"
#include "kernels/common/plans.h"
#include "kernels/ssd/params.h"

/* Checks everything but cu_seqlens. False gives the reason. */
bool ssm_plan_check(const hr_ssm_problem *problem, const hr_limits *limits, hr_reason *reason);
/* The same without the outputs. */
bool ssm_plan_check_inputs(const hr_ssm_problem *problem, const hr_limits *limits,
                           hr_reason *reason);
bool ssm_plan_check_lengths(const hr_ssm_problem *problem, hr_reason *reason);

/* As plan_view, but an absent tensor has the address 0. */
tensor_view ssm_plan_view(const hr_tensor *tensor, int dims);

ssm_tensors ssm_plan_tensors(const hr_ssm_problem *problem);

#endif
