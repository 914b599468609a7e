/* The gradients of the Mamba-2 scan. docs/mamba-backward.md defines them. */
#ifndef HR_SSM_BACKWARD_H
#define HR_SSM_BACKWARD_H

#include "hr_ssm.h"

/* op "ssd_backward". Each gradient has the shape and dtype of its input, and is present where that
 * is. Every element is written. Any stride but the innermost may be anything. */
typedef struct {
  size_t size;
  /* The scan's inputs; its `out` and `final_state` are absent. It is reached through a pointer, so
   * that either struct can grow. */
  const hr_ssm_problem *forward;
  hr_tensor dout;         /* like x */
  hr_tensor dfinal_state; /* f32 [batch, heads, head_dim, state_dim], optional */
  hr_tensor dx, dz, ddt;
  hr_tensor db, dc;           /* summed over the heads of a group */
  hr_tensor da, dd, ddt_bias; /* summed over all tokens */
  hr_tensor dinitial_state;
} hr_ssd_backward_problem;

#endif
