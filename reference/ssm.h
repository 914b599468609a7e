/* Mamba-2 in float64, with the error that a correct 16-bit kernel may make. See docs/mamba.md. */
#ifndef REFERENCE_SSM_H
#define REFERENCE_SSM_H

#include "kernels/api/hr_ssm.h"

/* One token's output, or one channel of the final state. */
typedef struct {
  bool of_state;
  int32_t index; /* the token's position in its sequence, or the channel */
  const double *values;
  double tolerance; /* on the L2 norm of the error */
} ssm_row;

typedef void ssm_visitor(const ssm_row *row, void *data);

/* The row of x at which a sequence starts. `batch` gives the number of rows. */
static inline int64_t ssm_first_token(const hr_ssm_problem *problem, int32_t sequence) {
  return problem->host_cu_seqlens ? problem->host_cu_seqlens[sequence] : sequence;
}

/* Where a row of one head lies in a tensor shaped like the output to which it belongs. */
int64_t ssm_row_offset(const hr_ssm_problem *problem, const hr_tensor *tensor, int32_t sequence,
                       int32_t head, const ssm_row *row);

/* What a row's tolerance is at least, where the values that are rounded have this L2 norm. */
double ssm_least_tolerance(const hr_ssm_problem *problem, bool of_state, double size);

/* Runs one head of one sequence of a problem in host memory. False: out of memory. */
bool ssm_reference(const hr_ssm_problem *problem, int32_t sequence, int32_t head,
                   ssm_visitor *visit, void *data);

#endif
