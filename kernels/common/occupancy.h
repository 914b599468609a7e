/* How many blocks a multiprocessor holds at once, by the rules of NVIDIA's cuda_occupancy.h. */
#ifndef KERNELS_COMMON_OCCUPANCY_H
#define KERNELS_COMMON_OCCUPANCY_H

#include "kernels/api/hr_limits.h"

enum { OCCUPANCY_MAX_REGISTERS = 255 }; /* of a thread */

typedef struct {
  int64_t threads;
  int registers;        /* of a thread; 0 or less if not known */
  int64_t shared_bytes; /* static and dynamic */
} block_needs;

typedef struct {
  int blocks;        /* 0 if not even one fits */
  double share;      /* their warps over the multiprocessor's */
  const char *bound; /* "threads", "blocks", "shared memory" or "registers" */
} occupancy;

occupancy occupancy_of(const hr_limits *limits, block_needs block);

/* The warps that the registers alone allow. */
int occupancy_warps_by_registers(const hr_limits *limits, int registers);

/* The most shared memory that each of `blocks` resident blocks can have. */
int occupancy_shared_budget(const hr_limits *limits, int blocks);

#endif
