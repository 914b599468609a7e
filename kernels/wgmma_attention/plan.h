/* What the plans of the Hopper prefill kernels, dense and paged, have in common. */
#ifndef KERNELS_WGMMA_ATTENTION_PLAN_H
#define KERNELS_WGMMA_ATTENTION_PLAN_H

#include "kernels/common/shapes.h"
#include "kernels/decode/merge_plan.h"
#include "kernels/wgmma_attention/params.h"

/* For a shape_request. */
int wgmma_attention_shape_bytes(const tile_shape *shape, const void *problem);

/* Claims the workspace. It starts with the counter of claimed tiles, which is cleared if `claims`.
 * With several `parts` of each row of `q`, it points the consumers at room for their partial
 * results, and `merge` from there to the outputs. False if there are too many. */
bool wgmma_attention_set_workspace(consumer_params *consumers, const hr_tensor *q, int64_t parts,
                                   bool claims, hr_address workspace, merge_setup *merge,
                                   hr_builder *plan, hr_reason *reason);

#endif
