/* One row of a Mamba-2 scan, as a sum over the tokens that the state still remembers. It is far
 * cheaper than the recurrence, which computes all the rows before it. */
#ifndef REFERENCE_SSM_UNROLLED_H
#define REFERENCE_SSM_UNROLLED_H

#include "reference/ssm.h"
#include "reference/ssm_head.h"

/* Given `of_state` and `index`, sets the row's values, which live in `scratch`, and a tolerance
 * that is at most ssm_reference's. Returns how many tokens it read. */
int64_t ssm_unrolled_row(const hr_ssm_problem *problem, int32_t sequence, int32_t head,
                         ssm_head *scratch, ssm_row *row);

#endif
