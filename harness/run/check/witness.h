/* The independent kernel whose outputs stand in for float64, where a case is too large for that. */
#ifndef HARNESS_RUN_CHECK_WITNESS_H
#define HARNESS_RUN_CHECK_WITNESS_H

#include "harness/cases/ops/op.h"
#include "harness/run/registry.h"

/* Start from a zeroed one. */
typedef struct {
  const kernel *kernel; /* whose outputs these are; NULL where there are none */
  workload outputs;
  char absence[384]; /* why there are none */
} witness;

typedef struct {
  const registry *kernels;
  const char *names;     /* the value of --kernel */
  const char *witnesses; /* and of --witness */
  const op_problem *problem;
  const hr_limits *limits;
} witness_search;

/* The kernel to compare `candidate` with, selected or not. NULL, with the absence set, for none. */
const kernel *witness_choose(witness *self, const witness_search *search, const kernel *candidate);

/* Takes the outputs that `ran` left in `whole`, whose own become undefined. */
void witness_keep(witness *self, const kernel *ran, workload *whole);

void witness_free(witness *self);

#endif
