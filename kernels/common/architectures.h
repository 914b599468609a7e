/* The limits of each compute capability. */
#ifndef KERNELS_COMMON_ARCHITECTURES_H
#define KERNELS_COMMON_ARCHITECTURES_H

#include "kernels/api/hr_limits.h"

typedef struct {
  int cc, multiprocessors;
  int shared_per_block; /* with the opt-in */
  int threads, blocks;  /* on a multiprocessor */
  int l2_mib;
  bool own_cubin;
} architecture;

/* Oldest first; ends with a zeroed row. */
extern const architecture architectures[];

/* That of `cc`, or else the nearest older one, or else the oldest. */
const architecture *architecture_near(int cc);

/* Whether PTX for `.target sm_<target><suffix>` runs on `cc`. The suffix is 'a' for that
 * architecture alone, 'f' for it and the later ones of its family, or 0. */
static inline bool architecture_runs_target(int cc, int target, char suffix) {
  if (suffix && target == 101) target = 110; /* its name before CUDA 13 */
  if (suffix == 'a') return cc == target;
  return cc >= target && (suffix != 'f' || cc / 10 == target / 10);
}

/* As a simulated device, with no name. */
hr_limits architecture_limits(const architecture *self);

/* Fills in what follows from `cc`, and no driver reports. */
void architecture_set_features(hr_limits *limits);

#endif
