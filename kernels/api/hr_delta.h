/* The gated delta rule's problems. docs/delta.md defines what they compute. */
#ifndef HR_DELTA_H
#define HR_DELTA_H

#include <stddef.h>

#include "hr_tensor.h"

/* ops "delta_scan" and "delta_step". Sequences lie end to end; the step has one token for each.
 * Any stride but the innermost may be anything, so tensors can be views of a fused projection. */
typedef struct {
  size_t size;
  int32_t batch;
  int32_t max_seq_len;
  float scale;
  bool qk_l2norm;
  hr_tensor q;             /* [tokens, key_heads, head_dim] */
  hr_tensor k;             /* like q */
  hr_tensor v;             /* [tokens, heads, v_dim] */
  hr_tensor g;             /* f32 [tokens, heads] or [tokens, heads, head_dim]: ln of the decay */
  hr_tensor beta;          /* [tokens, heads], in q's dtype */
  hr_tensor cu_seqlens;    /* i32 [batch + 1]; absent in the step. A sequence may be empty. */
  hr_tensor initial_state; /* f32 [batch, heads, head_dim, v_dim]; optional in the scan */
  hr_tensor out;           /* like v */
  hr_tensor final_state;   /* like initial_state, which it may alias */
  const int32_t *host_cu_seqlens;
} hr_delta_problem;

#endif
