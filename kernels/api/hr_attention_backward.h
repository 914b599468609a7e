/* The gradients of prefill. docs/backward.md defines them. */
#ifndef HR_ATTENTION_BACKWARD_H
#define HR_ATTENTION_BACKWARD_H

#include "hr_attention.h"

/* op "prefill_backward". Any stride but the innermost may be anything. Every element of every
 * gradient is written: zeros for a query that sees no key, and for a key that no query sees. */
typedef struct {
  size_t size;
  /* The forward pass, whose `out` and `lse` are inputs here. An `lse` may be -inf. It is reached
   * through a pointer, so that either struct can grow. */
  const hr_prefill_problem *forward;
  bool deterministic; /* the bits must not depend on the order in which blocks and warps run */
  hr_tensor dout;     /* like out */
  hr_tensor dq;       /* like q */
  hr_tensor dk;       /* like k, summed over the query heads that share a KV head */
  hr_tensor dv;       /* like v, likewise */
  hr_tensor dsinks;   /* f32 [q_heads], present with sinks */
} hr_prefill_backward_problem;

#endif
