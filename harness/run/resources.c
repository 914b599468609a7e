#include "harness/run/resources.h"

#include "harness/base/text.h"
#include "kernels/common/images.h"
#include "kernels/common/occupancy.h"

static void take_footprint(result_resources *self, const footprint *used, const hr_limits *limits) {
  self->known = true;
  self->shared_limit = limits->shared_per_block;
  self->shared_bytes = used->block.shared_bytes;
  self->registers = used->registers;
  self->spill_bytes = used->spill_bytes;
  const occupancy held = occupancy_of(
      limits, (block_needs){used->block.threads, used->block.registers, used->block.shared_bytes});
  self->occupancy = held.share;
  TEXT_SET(self->occupancy_bound, "%s", held.bound);
}

static footprint planned_footprint(const hr_launch *launch) {
  image_resources used = {-1, -1, 0};
  image_resources_of(launch->image, launch->entry, &used);
  const uint64_t shared = launch->shared_bytes + used.static_shared_bytes;
  return footprint_of_launch(launch->block, shared, used.registers, used.spill_bytes);
}

static result_resources resources_of_footprint(footprint planned, const hr_limits *limits) {
  result_resources self = {
      .shared_limit = limits->shared_per_block, .registers = -1, .spill_bytes = -1};
  if (planned.launches) take_footprint(&self, &planned, limits);
  return self;
}

result_resources resources_of(const launch_plan *plan, const hr_limits *limits) {
  footprint planned = {0};
  for (int i = 0; i < plan->launch_count; i++)
    footprint_add(&planned, planned_footprint(&plan->launches[i]->launch));
  result_resources self = resources_of_footprint(planned, limits);
  TEXT_SET(self.tile, "%s", plan->tile);
  self.workspace_bytes = (int64_t)plan->workspace_bytes;
  return self;
}

result_resources resources_of_launch(const hr_launch *launch, const hr_limits *limits) {
  return resources_of_footprint(planned_footprint(launch), limits);
}

void resources_complete(result_resources *self, const footprint *seen, const hr_limits *limits) {
  if (seen->launches && (!self->known || self->registers < 0)) take_footprint(self, seen, limits);
}

void resources_name_target(result *row, const footprint *seen) {
  if (seen->target) TEXT_SET(row->ptx_target, "sm_%d%.1s", seen->target, &seen->target_suffix);
}
