/* What an op's judge is asked, and what it answers. */
#ifndef HARNESS_OPS_VERDICT_H
#define HARNESS_OPS_VERDICT_H

#include "harness/ops/workload.h"

enum { JUDGE_MAX_SUSPECTS = 64 };

typedef struct {
  int slot;
  int64_t element; /* its row-major index */
} judge_suspect;

typedef struct {
  /* The case is too large to check whole: take a seeded sample, the edges, and the suspects. */
  bool sample;
  int suspect_count;
  judge_suspect suspects[JUDGE_MAX_SUSPECTS];
} judge_request;

/* Start from a zeroed one. */
typedef struct {
  double error_over_tolerance; /* of the worst row; infinite for a NaN */
  char worst[512];             /* names that row, with an expected and an actual value */
  bool of_file; /* set beforehand, to judge a replay file's expected tensors and not the outputs */
} verdict;

/* One row of an output, with the float64 reference's values for it. */
typedef struct {
  int slot;
  int64_t offset;          /* of its first element in the output */
  int64_t expected_offset; /* and in the file's expected tensor, if there is one */
  int64_t length;
  const double *reference;
  double tolerance; /* on the L2 norm of the error */
} verdict_row;

/* Returns true if the row is the worst so far, for the caller to append its place to `worst`.
 * NaN fails, and an infinity must match. */
bool verdict_compare(verdict *self, const workload *load, const verdict_row *row);

/* Whether a seeded sample of about `wanted` of `count` indices has this one. It has both ends. */
bool verdict_samples(uint64_t seed, int64_t index, int64_t count, int64_t wanted);

#endif
