#include "kernels/common/images.h"
#include "kernels/delta/delta.h"
#include "kernels/delta/delta_plan.h"

extern const image_set delta_prepare_images, delta_walk_images;

enum {
  SMALLEST_WIDTH = 32,
  WARPS = DELTA_THREADS / 32,
  OVERRUN = 256, /* kernels count a little past the last token, in 32 bits */
};

static const char *const prepare_entries[2][2] = {
    {"delta_prepare_head_f16", "delta_prepare_head_bf16"},
    {"delta_prepare_channel_f16", "delta_prepare_channel_bf16"}};

/* See first_slot. */
static int64_t slot_count(const hr_delta_problem *p) {
  return p->v.shape[0] / DELTA_CHUNK + p->batch;
}

/* Places the records, and any decayed tiles. Returns their size. */
static uint64_t place_workspace(const hr_delta_problem *p, hr_address workspace,
                                delta_scan_params *params) {
  const delta_tensors *tensors = &params->tensors;
  const int64_t heads = tensors->heads.value;
  const int64_t record = delta_record_bytes(tensors->head_dim, tensors->channel_gate);
  const int64_t records = slot_count(p) * heads * record;
  params->records = (tensor_view){workspace, {heads * record, record}};
  if (!tensors->channel_gate) {
    params->queries = tensors->q;
    params->read_keys = params->write_keys = tensors->k;
    params->tile_group = tensors->group;
    return records;
  }
  /* Head by head, so that a chunk's three tiles are one run of memory. */
  const int64_t row = 2 * (int64_t)tensors->head_dim;
  const int64_t head_bytes = 3 * row * p->v.shape[0];
  tensor_view *const tiles[] = {&params->queries, &params->read_keys, &params->write_keys};
  for (int i = 0; i < 3; i++) {
    *tiles[i] = (tensor_view){workspace + records + i * row, {3 * row, head_bytes}};
  }
  params->tile_group = plan_divisor(1);
  return records + heads * head_bytes;
}

static hr_status plan_scan(const hr_kernel *self, const void *problem, const hr_limits *limits,
                           hr_address workspace, hr_builder *plan, hr_reason *reason) {
  (void)self;
  const hr_delta_problem *p = problem;
  const int64_t tiles = plan_ceil_div(p->v.shape[2], DELTA_COLUMNS);
  const int64_t chunks = plan_product(slot_count(p), p->v.shape[1]);
  const int64_t blocks = plan_product(p->batch * tiles, p->v.shape[1]);
  if (!delta_plan_check(p, limits, reason) ||
      !plan_check_tensor(&p->cu_seqlens, "cu_seqlens", HR_I32, 1, 4, reason) ||
      !plan_check_count(p->v.shape[0] + OVERRUN, "tokens, with padding", reason) ||
      !plan_check_count(plan_min(chunks, INT32_MAX) + WARPS, "chunks of all heads", reason) ||
      !plan_check_count(blocks, "blocks", reason)) {
    return HR_UNSUPPORTED;
  }
  delta_scan_params params = {.tensors = delta_plan_tensors(p),
                              .cu_seqlens = p->cu_seqlens.data,
                              .tiles = plan_divisor(tiles),
                              .batch = p->batch};
  int width = SMALLEST_WIDTH;
  while (width < params.tensors.head_dim) width *= 2;
  const int stages = delta_stages(width, limits->cp_async);
  const int shared = stages * delta_stage_bytes(width, params.tensors.channel_gate);
  if (shared > limits->shared_per_block) {
    return hr_refuse(reason, HR_UNSUPPORTED, "needs %d bytes of shared memory; the limit is %d",
                     shared, limits->shared_per_block);
  }
  char module[16];
  snprintf(module, sizeof module, "k%d", width);
  const hr_image *prepare = NULL, *walk = NULL;
  hr_status status = image_find(&delta_walk_images, module, limits, &walk, reason);
  if (status == HR_OK)
    status = image_find(&delta_prepare_images, "prepare", limits, &prepare, reason);
  if (status != HR_OK || p->batch == 0) return status;

  hr_builder_set_workspace(plan, place_workspace(p, workspace, &params), 0);
  hr_builder_set_tile(plan, "%dx%d, k%d, %d stages", DELTA_CHUNK, DELTA_COLUMNS, width, stages);
  const bool bf16 = p->q.dtype == HR_BF16;
  const char *entry = prepare_entries[params.tensors.channel_gate][bf16];
  hr_launch_add(hr_builder_add(plan, prepare, entry, plan_ceil_div(chunks, WARPS), DELTA_THREADS,
                               WARPS * DELTA_SCRATCH_BYTES),
                &params, sizeof params);
  entry = bf16 ? "delta_walk_bf16" : "delta_walk_f16";
  hr_launch_add(hr_builder_add(plan, walk, entry, blocks, DELTA_THREADS, shared), &params,
                sizeof params);
  return HR_OK;
}

const hr_kernel delta_mma_kernel = {
    .size = sizeof(hr_kernel),
    .name = "delta_mma",
    .op = "delta_scan",
    .build = plan_scan,
};
