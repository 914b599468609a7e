#include "kernels/common/shapes.h"
#include "kernels/ssd/ssd.h"
#include "kernels/ssd/ssm_plan.h"

extern const image_set ssd_mma_images, ssd_carry_images;

enum {
  SMALLEST_STATE_DIM = 32,
  SHORTEST_TO_CUT = 512, /* below this, two more launches cost more than they save */
  SHORTEST_SEGMENT = 128,
  MOST_SEGMENTS = 128, /* the carry takes them one after another */
};

typedef struct {
  const hr_ssm_problem *problem;
  const hr_limits *limits;
  const hr_image *image, *carry_image;
  int state_dim; /* as compiled */
  scan_params params;
} scan_setup;

static int shared_bytes(const scan_setup *setup, bool outputs) {
  return scan_shared_bytes(setup->state_dim, outputs, setup->limits->cp_async);
}

/* Summing segments is extra work, so sequences are cut only as finely as fills the card once. */
static int64_t segment_tokens(const scan_setup *setup, int64_t blocks_per_token) {
  const hr_ssm_problem *p = setup->problem;
  int resident = scan_resident_blocks(setup->state_dim, setup->limits->cp_async);
  while (resident > 1 &&
         shared_bytes(setup, true) > occupancy_shared_budget(setup->limits, resident)) {
    resident--;
  }
  const int64_t longest = plan_max(p->max_seq_len, 1);
  /* A ragged batch counts as the number of longest sequences that its tokens would make. */
  const int64_t blocks = plan_product(plan_ceil_div(p->x.shape[0], longest), blocks_per_token);
  const int64_t room = (int64_t)resident * setup->limits->multiprocessors / plan_max(blocks, 1);
  const int64_t segments = plan_min(room, plan_min(longest / SHORTEST_SEGMENT, MOST_SEGMENTS));
  if (longest < SHORTEST_TO_CUT || segments < 2) return longest;
  return plan_ceil_div(longest, segments * SCAN_CHUNK) * SCAN_CHUNK;
}

static void place_slots(scan_setup *setup, hr_address workspace, hr_builder *plan) {
  scan_params *params = &setup->params;
  const int64_t slots = 2 * (setup->problem->x.shape[0] / params->segment_tokens.value);
  const int64_t heads = params->tensors.heads.value;
  const int64_t row = params->tensors.state_dim * (int64_t)sizeof(float);
  const int64_t state = params->tensors.head_dim * row;
  params->slot_states = (tensor_view){workspace, {heads * state, state, row}};
  params->slot_decays = (tensor_view){workspace + slots * heads * state,
                                      {heads * (int64_t)sizeof(float), sizeof(float)}};
  hr_builder_set_workspace(plan, slots * heads * (state + sizeof(float)), 0);
}

static bool add_launch(hr_builder *plan, const hr_image *image, const char *entry, int threads,
                       int shared, const scan_params *params, int batch, hr_reason *reason) {
  const int64_t blocks = plan_product((int64_t)batch * params->segments.value,
                                      (int64_t)params->tensors.heads.value * params->tiles.value);
  if (!plan_check_count(blocks, "blocks", reason)) return false;
  hr_launch_add(hr_builder_add(plan, image, entry, blocks, threads, shared), params,
                sizeof *params);
  return true;
}

static bool add_launches(const scan_setup *setup, hr_builder *plan, hr_reason *reason) {
  const bool bf16 = setup->problem->x.dtype == HR_BF16;
  const int batch = setup->problem->batch;
  const scan_params *params = &setup->params;
  if (params->segments.value > 1) {
    scan_params sum = *params;
    sum.segments = plan_divisor(params->segments.value - 1); /* nothing follows the last */
    scan_params carry = *params;
    const int64_t vectors = (int64_t)params->tensors.head_dim * params->tensors.state_dim / 4;
    carry.tiles = plan_divisor(plan_ceil_div(vectors, CARRY_THREADS));
    carry.segments = plan_divisor(1);
    if (!add_launch(plan, setup->image, bf16 ? "ssd_sum_bf16" : "ssd_sum_f16", SCAN_THREADS,
                    shared_bytes(setup, false), &sum, batch, reason) ||
        !add_launch(plan, setup->carry_image, "ssd_carry", CARRY_THREADS, 0, &carry, batch,
                    reason)) {
      return false;
    }
  }
  return add_launch(plan, setup->image, bf16 ? "ssd_scan_bf16" : "ssd_scan_f16", SCAN_THREADS,
                    shared_bytes(setup, true), params, batch, reason);
}

static hr_status find_images(scan_setup *setup, hr_reason *reason) {
  setup->state_dim = SMALLEST_STATE_DIM;
  while (setup->state_dim < setup->problem->b.shape[2]) setup->state_dim *= 2;
  if (shared_bytes(setup, true) > setup->limits->shared_per_block) {
    return hr_refuse(reason, HR_UNSUPPORTED, "needs %d bytes of shared memory; the limit is %d",
                     shared_bytes(setup, true), setup->limits->shared_per_block);
  }
  char module[16];
  snprintf(module, sizeof module, "n%d", setup->state_dim);
  const hr_status status =
      image_find(&ssd_mma_images, module, setup->limits, &setup->image, reason);
  if (status != HR_OK) return status;
  return image_find(&ssd_carry_images, "carry", setup->limits, &setup->carry_image, reason);
}

static hr_status plan_scan(const hr_kernel *self, const void *problem, const hr_limits *limits,
                           hr_address workspace, hr_builder *plan, hr_reason *reason) {
  (void)self;
  const hr_ssm_problem *p = problem;
  if (!ssm_plan_check(p, limits, reason) || !ssm_plan_check_lengths(p, reason)) {
    return HR_UNSUPPORTED;
  }
  scan_setup setup = {.problem = p, .limits = limits};
  const hr_status status = find_images(&setup, reason);
  if (status != HR_OK || p->batch == 0) return status;
  const int64_t tiles = plan_ceil_div(p->x.shape[2], SCAN_CHANNELS);
  const int64_t tokens = segment_tokens(&setup, p->x.shape[1] * tiles);
  const int segments = (int)plan_ceil_div(plan_max(p->max_seq_len, 1), tokens);
  setup.params = (scan_params){
      .tensors = ssm_plan_tensors(p),
      .cu_seqlens = p->cu_seqlens.data,
      .tiles = plan_divisor(tiles),
      .segments = plan_divisor(segments),
      .segment_tokens = plan_divisor(tokens),
  };
  if (segments > 1) place_slots(&setup, workspace, plan);
  hr_builder_set_tile(plan, "%dx%d, n%d, %d segment%s", SCAN_CHUNK, SCAN_CHANNELS, setup.state_dim,
                      segments, segments > 1 ? "s" : "");
  return add_launches(&setup, plan, reason) ? HR_OK : HR_UNSUPPORTED;
}

const hr_kernel ssd_mma_kernel = {
    .size = sizeof(hr_kernel),
    .name = "ssd_mma",
    .op = "ssd_scan",
    .build = plan_scan,
};
