#include "kernels/wgmma_attention/plan.h"

enum { COUNTER_BYTES = 4, PARTIALS_OFFSET = 256 };

int wgmma_attention_shape_bytes(const tile_shape *shape, const void *problem) {
  (void)problem;
  return wgmma_attention_shared_bytes(shape->head_dim, shape->v_dim, shape->rows, shape->keys,
                                      shape->stages);
}

/* To the merge, each token is a sequence of one. */
static tensor_view by_sequence(tensor_view by_token) {
  return (tensor_view){by_token.data, {by_token.stride[0], 0, by_token.stride[1]}};
}

static tensor_view by_token(tensor_view by_sequence) {
  return (tensor_view){by_sequence.data, {by_sequence.stride[0], by_sequence.stride[2]}};
}

bool wgmma_attention_set_workspace(consumer_params *consumers, const hr_tensor *q, int64_t parts,
                                   bool claims, hr_address workspace, merge_setup *merge,
                                   hr_builder *plan, hr_reason *reason) {
  const uint64_t counter_bytes = claims ? COUNTER_BYTES : 0;
  *merge = (merge_setup){0};
  if (parts > 1) {
    const merge_job job = {.out = by_sequence(consumers->out),
                           .lse = by_sequence(consumers->lse),
                           .sequences = q->shape[0],
                           .q_len = 1,
                           .q_heads = q->shape[1],
                           .v_dim = consumers->v_dim,
                           .splits = parts,
                           .dtype = q->dtype};
    if (!merge_set_up(&job, workspace + PARTIALS_OFFSET, merge, reason)) return false;
    consumers->out = by_token(merge->partial_out);
    consumers->lse = by_token(merge->partial_lse);
    consumers->partial = true;
  }
  hr_builder_set_workspace(plan, parts > 1 ? PARTIALS_OFFSET + merge->bytes : counter_bytes,
                           counter_bytes);
  return true;
}
