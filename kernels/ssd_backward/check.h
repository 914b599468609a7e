/* What the backward kernel asks of a problem. */
#ifndef KERNELS_SSD_BACKWARD_CHECK_H
#define KERNELS_SSD_BACKWARD_CHECK_H

#include "kernels/api/hr_ssm_backward.h"
#include "kernels/common/plans.h"

/* False gives the reason. */
bool ssd_backward_check(const hr_ssd_backward_problem *problem, const hr_limits *limits,
                        hr_reason *reason);

#endif
