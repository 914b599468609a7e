/* What the host code and the kernels of Mamba-2's backward baseline share. ssm_params.h has the
 * notation. A pass holds whole sequences. */
#ifndef REFERENCE_CUBLAS_SSM_BACKWARD_PARAMS_H
#define REFERENCE_CUBLAS_SSM_BACKWARD_PARAMS_H

#include "kernels/api/hr_ssm_backward.h"
#include "reference/cublas/ssm_params.h"

typedef struct {
  ssd_params scan;
  hr_ssd_backward_problem problem;
  hr_address dy;          /* T, like scan.x */
  hr_address weighted_dy; /* T, like scan.weighted_x */
  hr_address exit_states; /* T, like scan.entry_states: the gradient of the state after a chunk */
  hr_address pairs;       /* f32 [item, head, Q, Q]: dy . x */
  hr_address dscores;     /* T, like scan.scores */
  hr_address within;      /* f32, like scan.within: R B, as far as R comes from the chunk */
  hr_address carried;     /* f32, like scan.carried: and from its exit state */
  hr_address db, dc;      /* f32, like scan.b */
  hr_address sums;        /* f32 [item, head, Q, 4]: see TokenSums */
  hr_address totals;      /* f32 [item, head, 3]: terms of dA, dD and ddt_bias */
} ssd_backward_params;

#endif
