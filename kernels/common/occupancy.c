#include "kernels/common/occupancy.h"

/* A warp's registers come in units of 256, from one of four files. */
enum { WARP = 32, REGISTER_UNIT = 256, REGISTER_FILES = 4 };

static int64_t round_up(int64_t value, int64_t step) { return (value + step - 1) / step * step; }

int occupancy_warps_by_registers(const hr_limits *limits, int registers) {
  if (registers <= 0) return INT32_MAX;
  const int64_t per_file = limits->registers_per_multiprocessor / REGISTER_FILES;
  return (int)(per_file / round_up((int64_t)registers * WARP, REGISTER_UNIT) * REGISTER_FILES);
}

occupancy occupancy_of(const hr_limits *limits, block_needs block) {
  const int64_t warps = block.threads > 0 ? round_up(block.threads, WARP) / WARP : 1;
  const int64_t shared =
      round_up(block.shared_bytes + limits->shared_reserved_per_block, limits->shared_granularity);
  const struct {
    const char *name;
    int64_t blocks;
  } bounds[] = {
      {"threads", limits->threads_per_multiprocessor / WARP / warps},
      {"blocks", limits->blocks_per_multiprocessor},
      {"shared memory", shared ? limits->shared_per_multiprocessor / shared : INT32_MAX},
      {"registers", occupancy_warps_by_registers(limits, block.registers) / warps},
  };
  size_t tightest = 0;
  for (size_t i = 1; i < sizeof bounds / sizeof *bounds; i++) {
    if (bounds[i].blocks < bounds[tightest].blocks) tightest = i;
  }
  const int64_t blocks = bounds[tightest].blocks;
  return (occupancy){(int)blocks,
                     (double)(blocks * warps * WARP) / limits->threads_per_multiprocessor,
                     bounds[tightest].name};
}

int occupancy_shared_budget(const hr_limits *limits, int blocks) {
  const int share = limits->shared_per_multiprocessor / blocks;
  const int budget = share - share % limits->shared_granularity - limits->shared_reserved_per_block;
  return budget < limits->shared_per_block ? budget : limits->shared_per_block;
}
