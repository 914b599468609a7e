#include "kernels/common/architectures.h"

/* From NVIDIA's arch_traits.h and cuda_occupancy.h. Counts of multiprocessors and cache sizes are
 * those of one well-known card of each kind. */
const architecture architectures[] = {
    {75, 40, 65536, 1024, 16, 4, true},      {80, 108, 166912, 2048, 32, 40, true},
    {86, 72, 101376, 1536, 16, 6, true},     {87, 16, 166912, 1536, 16, 4, false},
    {89, 142, 101376, 1536, 24, 96, true},   {90, 132, 232448, 2048, 32, 50, true},
    {100, 148, 232448, 2048, 32, 126, true}, {103, 148, 232448, 2048, 32, 126, false},
    {110, 20, 232448, 1536, 24, 32, false},  {120, 170, 101376, 1536, 24, 96, true},
    {121, 48, 101376, 1536, 24, 24, false},  {0},
};

const architecture *architecture_near(int cc) {
  const architecture *near = architectures;
  while (near[1].cc && near[1].cc <= cc) near++;
  return near;
}

void architecture_set_features(hr_limits *limits) {
  limits->shared_granularity = limits->cc >= 80 ? 128 : 256;
  limits->bf16_mma = limits->cp_async = limits->cc >= 80;
  limits->fp8_mma = limits->cc >= 89;
  limits->tma = limits->cc >= 90;
  limits->wgmma = limits->cc == 90;
}

hr_limits architecture_limits(const architecture *self) {
  const int reserved = self->cc >= 80 ? 1024 : 0;
  hr_limits limits = {
      .size = sizeof(hr_limits),
      .cc = self->cc,
      .multiprocessors = self->multiprocessors,
      .shared_per_block = self->shared_per_block,
      .shared_per_multiprocessor = self->shared_per_block + reserved,
      .shared_reserved_per_block = reserved,
      .threads_per_block = 1024,
      .threads_per_multiprocessor = self->threads,
      .blocks_per_multiprocessor = self->blocks,
      .registers_per_multiprocessor = 65536,
      .l2_bytes = (int64_t)self->l2_mib << 20,
      .memory_bytes = (int64_t)256 << 30, /* a capability fixes no size, so none is refused */
      .simulated = true,
  };
  architecture_set_features(&limits);
  return limits;
}
