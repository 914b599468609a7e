#include "harness/run/resources.h"

#include "harness/base/text.h"
#include "kernels/common/images.h"

/* As in cuda_occupancy.h: a warp's registers come in units of 256, from one of four files. */
enum { WARP = 32, REGISTER_UNIT = 256, REGISTER_FILES = 4 };

static int64_t round_up(int64_t value, int64_t step) { return (value + step - 1) / step * step; }

static void set_occupancy(result_resources *self, int64_t threads, int registers,
                          const hr_limits *limits) {
  const int64_t warps = threads > 0 ? round_up(threads, WARP) / WARP : 1;
  const int64_t shared = round_up((int64_t)self->shared_bytes + limits->shared_reserved_per_block,
                                  limits->shared_granularity);
  const int64_t per_file = limits->registers_per_multiprocessor / REGISTER_FILES;
  const struct {
    const char *name;
    int64_t blocks;
  } bounds[] = {
      {"threads", limits->threads_per_multiprocessor / WARP / warps},
      {"blocks", limits->blocks_per_multiprocessor},
      {"shared memory", shared ? limits->shared_per_multiprocessor / shared : INT32_MAX},
      {"registers",
       registers > 0 ? per_file / round_up(registers * WARP, REGISTER_UNIT) * REGISTER_FILES / warps
                     : INT32_MAX},
  };
  int tightest = 0;
  for (int i = 1; i < COUNT_OF(bounds); i++) {
    if (bounds[i].blocks < bounds[tightest].blocks) tightest = i;
  }
  self->occupancy =
      (double)(bounds[tightest].blocks * warps * WARP) / limits->threads_per_multiprocessor;
  TEXT_SET(self->occupancy_bound, "%s", bounds[tightest].name);
}

static void take_footprint(result_resources *self, const footprint *used, const hr_limits *limits) {
  self->known = true;
  self->shared_limit = limits->shared_per_block;
  self->shared_bytes = used->block.shared_bytes;
  self->registers = used->registers;
  self->spill_bytes = used->spill_bytes;
  set_occupancy(self, used->block.threads, used->block.registers, limits);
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
  return self;
}

result_resources resources_of_launch(const hr_launch *launch, const hr_limits *limits) {
  return resources_of_footprint(planned_footprint(launch), limits);
}

void resources_complete(result_resources *self, const footprint *seen, const hr_limits *limits) {
  if (seen->launches && (!self->known || self->registers < 0)) take_footprint(self, seen, limits);
}
