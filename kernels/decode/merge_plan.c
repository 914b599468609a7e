#include "kernels/decode/merge_plan.h"

#include "kernels/common/images.h"

extern const image_set merge_images;

enum { FIRST_CC_THAT_CAN_WAIT = 90 };

/* A dense [sequence, token, head] array of `bytes`-long items. */
static tensor_view dense_view(const merge_job *job, hr_address data, int64_t bytes) {
  return (tensor_view){data, {job->q_len * job->q_heads * bytes, job->q_heads * bytes, bytes}};
}

bool merge_set_up(const merge_job *job, hr_address workspace, merge_setup *setup,
                  hr_reason *reason) {
  const int64_t rows = plan_product(plan_product(job->sequences, job->q_len), job->q_heads);
  const int64_t slabs = plan_ceil_div(job->v_dim, MERGE_SLAB_CHANNELS);
  const int64_t out_bytes = job->splits * job->v_dim * 4, lse_bytes = job->splits * 4;
  if (!plan_check_count(plan_product(rows, slabs), "warps to merge the splits", reason)) {
    return false;
  }
  setup->partial_out = dense_view(job, workspace, out_bytes);
  setup->partial_lse = dense_view(job, workspace + rows * out_bytes, lse_bytes);
  setup->warps = rows * slabs;
  setup->bytes = rows * (out_bytes + lse_bytes);
  setup->params = (merge_params){
      .out = job->out,
      .lse = job->lse,
      .partial_out = setup->partial_out.data,
      .partial_lse = setup->partial_lse.data,
      .slabs = plan_divisor(slabs),
      .q_heads = plan_divisor(job->q_heads),
      .q_len = plan_divisor(job->q_len),
      .slab_count = rows * slabs,
      .splits = job->splits,
      .v_dim = job->v_dim,
      .bf16 = job->dtype == HR_BF16,
  };
  return true;
}

bool merge_set_up_cuts(const merge_job *job, int shares, hr_address workspace, merge_setup *setup,
                       hr_reason *reason) {
  merge_job slots = *job;
  slots.sequences = 1;
  slots.splits = merge_first_slot(shares);
  if (!merge_set_up(&slots, workspace, setup, reason)) return false;
  setup->partial_out.stride[0] = setup->partial_lse.stride[0] = 0;
  const uint64_t aligned = plan_ceil_div(setup->bytes, sizeof(merge_cut)) * sizeof(merge_cut);
  setup->params.cuts = workspace + aligned;
  setup->bytes = aligned + shares * sizeof(merge_cut);
  setup->warps = shares * MERGE_WARPS_A_SHARE;
  return true;
}

hr_status merge_add(const merge_setup *setup, const hr_limits *limits, hr_builder *plan,
                    hr_reason *reason) {
  if (setup->warps == 0) return HR_OK;
  const hr_image *image = NULL;
  const hr_status status = image_find(&merge_images, "merge", limits, &image, reason);
  if (status != HR_OK) return status;
  const uint32_t blocks = plan_ceil_div(setup->warps, MERGE_WARPS);
  hr_launch *launch = hr_builder_add(plan, image, "merge_splits", blocks, MERGE_WARPS * 32, 0);
  hr_launch_add(launch, &setup->params, sizeof setup->params);
  /* The image decides, since a new card may have borrowed one that is too old to wait. */
  const bool waits = image->cc >= FIRST_CC_THAT_CAN_WAIT;
  hr_builder_set_attributes(plan, launch, (hr_launch_attributes){.dependent = waits});
  return HR_OK;
}
