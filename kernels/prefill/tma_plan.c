#include "kernels/prefill/tma_plan.h"

bool prefill_check_mappable(const hr_prefill_problem *p, hr_reason *reason) {
  return plan_check_mappable(&p->q, "q", reason) && plan_check_mappable(&p->k, "k", reason) &&
         plan_check_mappable(&p->v, "v", reason);
}

void prefill_add_key_maps(hr_launch *launch, const hr_prefill_problem *p, int keys) {
  const bool no_keys = p->k.shape[0] == 0; /* a map cannot be empty, so Q stands in, unread */
  const hr_tensor_map k_map = plan_tile_map(no_keys ? &p->q : &p->k, keys);
  const hr_tensor_map v_map = plan_tile_map(no_keys ? &p->q : &p->v, keys);
  hr_launch_add_tensor_map(launch, &k_map);
  hr_launch_add_tensor_map(launch, &v_map);
}

/* Two sections overlap in time, and each half of the L2 cache may hold its own copy of a key. */
prefill_schedule prefill_schedule_of(const hr_prefill_problem *p, const prefill_setup *setup,
                                     const hr_limits *limits, hr_address counter) {
  const prefill_params *params = &setup->params;
  const int64_t all_heads = (int64_t)p->batch * params->q_heads.value;
  const int64_t head_bytes = plan_max(p->max_kv_len, 1) * (params->head_dim + params->v_dim) * 2;
  const int64_t kv_heads = plan_max(limits->l2_bytes / 3 / head_bytes, 1);
  const int64_t sections = plan_ceil_div(all_heads, kv_heads * params->group.value);
  const int64_t heads = plan_ceil_div(all_heads, sections);
  const int64_t last_section = (all_heads - 1) / heads;
  return (prefill_schedule){
      .counter = counter,
      .tiles = setup->tiles,
      .section_tiles = plan_divisor(heads * params->tiles.value),
      .heads = plan_divisor(heads),
      .last_heads = plan_divisor(all_heads - last_section * heads),
      .last_section = last_section,
  };
}
