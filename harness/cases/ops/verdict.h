/* What an op's judge is asked, and what it answers. */
#ifndef HARNESS_CASES_OPS_VERDICT_H
#define HARNESS_CASES_OPS_VERDICT_H

#include "harness/cases/ops/workload.h"

/* A zeroed one holds every row to float64. */
typedef struct {
  bool sample; /* the case is too large for that; coverage.h says what is done instead */
  const workload *witness; /* has another kernel's outputs for the same inputs; may be NULL */
  double tolerance_factor; /* by which the caller will scale the tolerance */
  double reference_flops;  /* the most to spend on rows that the witness does not confirm */
} judge_request;

/* Start from a zeroed one. */
typedef struct {
  double error_over_tolerance; /* of the worst row; infinite for a NaN */
  char worst[512];             /* names that row, with an expected and an actual value */
  double judged_share;         /* of the rows, those held to float64 */
  double unchecked_share;      /* and those that nothing has confirmed */
  /* Rows that no output could fail: their reference is NaN, or their tolerance is not finite. */
  int64_t undefined_rows;
  const char *undefined_cause; /* static words in place of the usual ones; may be NULL */
  bool of_file; /* set beforehand, to judge a replay file's expected tensors and not the outputs */
} verdict;

/* One row of an output, with the float64 reference's values for it. */
typedef struct {
  int tensor_index;
  int64_t offset;          /* of its first element in the output */
  int64_t expected_offset; /* and in the file's expected tensor, if there is one */
  int64_t length;
  const double *reference;
  double tolerance; /* on the L2 norm of the error */
} verdict_row;

/* Returns true if the row is the worst so far, for the caller to append its place to `worst`.
 * NaN fails, and an infinity must match. */
bool verdict_compare(verdict *self, const workload *load, const verdict_row *row);

/* Whether the outputs are wrong, where the tolerance is scaled by `factor`. Beside undefined rows a
 * NaN proves nothing: a correct kernel multiplies a masked infinity by zero. */
bool verdict_is_wrong(const verdict *self, double factor);
/* Words for the undefined rows. */
void verdict_append_undefined(const verdict *self, char *text, size_t size);

/* L2 norms, for one row. */
typedef struct {
  double distance; /* from the witness's row; huge where either has an infinity, and more for NaN */
  double norm;     /* of the witness's row */
} verdict_difference;

/* The row needs no reference or tolerance. */
verdict_difference verdict_differ(const verdict *self, const workload *load,
                                  const workload *witness, const verdict_row *row);

/* Starts to fetch a row that verdict_differ will soon read. */
void verdict_prefetch(const verdict *self, const workload *load, const workload *witness,
                      const verdict_row *row);

/* Judges one part of an output, into a verdict of its own. False: out of memory. */
typedef bool verdict_task(int64_t index, verdict *part, void *data);

/* Runs tasks of about `flops` each on all cores, and keeps the worst row: of equal ones, the first.
 */
bool verdict_run_tasks(verdict *self, int64_t count, double flops, verdict_task *task, void *data);

/* Whether a seeded sample of about `wanted` of `count` indices has this one. It has both ends. */
bool verdict_samples(uint64_t seed, int64_t index, int64_t count, int64_t wanted);

#endif
