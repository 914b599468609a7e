/* The Mamba-2 problems. docs/ops.md defines what they compute. */
#ifndef HR_SSM_H
#define HR_SSM_H

#include <stddef.h>

#include "hr_tensor.h"

/* ops "ssd_scan" and "ssm_step". Sequences lie end to end; the step has one token for each.
 * Any stride but the innermost may be anything, so tensors can be views of a fused projection. */
typedef struct {
  size_t size;
  int32_t batch;
  int32_t max_seq_len;
  bool dt_softplus;
  hr_tensor x;             /* [tokens, heads, head_dim] */
  hr_tensor z;             /* like x, optional */
  hr_tensor dt;            /* [tokens, heads], in x's dtype */
  hr_tensor b;             /* [tokens, groups, state_dim] */
  hr_tensor c;             /* like b */
  hr_tensor a;             /* f32 [heads], negative */
  hr_tensor d;             /* f32 [heads], optional */
  hr_tensor dt_bias;       /* f32 [heads], optional */
  hr_tensor cu_seqlens;    /* i32 [batch + 1]; absent in the step. A sequence may be empty. */
  hr_tensor initial_state; /* f32 [batch, heads, head_dim, state_dim]; optional in the scan */
  hr_tensor out;           /* like x */
  hr_tensor final_state;   /* like initial_state, which it may alias */
  const int32_t *host_cu_seqlens;
} hr_ssm_problem;

#endif
