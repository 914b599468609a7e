/* The rows of ssd_backward's outputs, put together from the reference's heads of sequences. */
#ifndef HARNESS_CASES_OPS_SSM_BACKWARD_ROWS_H
#define HARNESS_CASES_OPS_SSM_BACKWARD_ROWS_H

#include "harness/cases/ops/ssm_backward/ssm_backward.h"

typedef struct {
  int tensor_index;
  int32_t sequence;     /* -1 where it is a sum over all */
  int32_t head;         /* of dB and dC, the group */
  int32_t index;        /* the token's position in its sequence, or the state's channel */
  const double *values; /* only where they are `exact` */
  double bound;         /* for ssm_bounds_tolerance */
} gradient_row;

/* `part` is the verdict of the thread that calls. */
typedef void gradient_visitor(const gradient_row *row, verdict *part, void *data);

typedef struct {
  const workload *load;
  /* [sequence, head]. A row is visited if all that it sums are wanted. NULL: all are. */
  const bool *wanted;
  bool exact; /* otherwise there are no values, and the bounds are the least that they can be */
  gradient_visitor *visit;
  void *data;
} gradient_rows;

/* Runs on all cores. False: out of memory. */
bool gradient_rows_visit(const gradient_rows *self, verdict *answer);

/* The time for one token of one head, as coverage.h counts it. */
double gradient_rows_flops(const workload *load, bool exact);

/* Where the row lies, with its values and no tolerance. */
verdict_row gradient_row_place(const gradient_row *row, const workload *load);

#endif
