/* An op that a plugin adds, with its own reference. A plugin lists such ops in
 * `const hr_op *const headroom_ops[]`, which ends with NULL. */
#ifndef HR_OP_H
#define HR_OP_H

#include <stddef.h>

#include "hr_status.h"
#include "hr_tensor.h"

enum { HR_OP_MAX_AXES = 12, HR_OP_MAX_TENSORS = 16 };

typedef struct {
  const char *name; /* lower case, digits and underscores */
  double fallback;  /* the default; results are known by it, so never change it */
  double min, max;
  bool real; /* else a whole number */
} hr_axis;

typedef struct {
  size_t size;
  hr_dtype dtype; /* these three are axes of every op */
  int64_t batch;
  int64_t head_dim;
  double axes[HR_OP_MAX_AXES]; /* the op's own, in its order */
} hr_op_case;

typedef struct {
  const char *name; /* NULL ends the list */
  hr_dtype dtype;
  int32_t rank;
  int64_t shape[HR_MAX_RANK];
  bool output;
  double mean, deviation; /* an input is drawn from this normal distribution */
} hr_op_tensor;

typedef struct {
  size_t size;
  hr_op_tensor tensors[HR_OP_MAX_TENSORS];
  double flops; /* useful work; the bytes are taken to be the tensors' */
} hr_op_shape;

/* What the op's kernels get. Any stride but the innermost may be anything. */
typedef struct {
  size_t size;
  hr_op_case spec;
  hr_tensor tensors[HR_OP_MAX_TENSORS];
} hr_op_problem;

/* What the reference gets. A row is one run along a tensor's innermost dimension. */
typedef struct hr_op_inputs hr_op_inputs;
struct hr_op_inputs {
  size_t size;
  hr_op_case spec;
  /* One element of an input, by its row-major index. */
  double (*get)(const hr_op_inputs *self, int tensor, int64_t index);
};

typedef struct {
  size_t size;
  const char *name;
  hr_axis axes[HR_OP_MAX_AXES]; /* a NULL name ends the list */

  /* A pure function. `shape` arrives empty. A refusal means that no such case can exist. */
  hr_status (*describe)(const hr_op_case *spec, hr_op_shape *shape, hr_reason *reason);
  /* Computes one row of one output, and returns how large the L2 norm of its error may be. */
  double (*reference)(const hr_op_inputs *inputs, int tensor, int64_t row, double *expected);
} hr_op;

#endif
