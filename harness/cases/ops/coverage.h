/* Chooses what the float64 reference computes, so that every row is checked against something.
 *
 * A case that is small enough is judged whole. Of a larger one, the reference takes a seeded
 * sample. Every other row is compared with a witness, which is an independent kernel's output.
 * Where the two differ by more than the least that the row's tolerance can be, the row is disputed,
 * and the reference decides. Disputed rows that it has no time for are reported as unchecked. */
#ifndef HARNESS_CASES_OPS_COVERAGE_H
#define HARNESS_CASES_OPS_COVERAGE_H

#include "harness/cases/ops/verdict.h"

/* An op's outputs, as numbered units: the smallest parts that its reference computes. */
typedef struct {
  int64_t count;
  double comparison_nanoseconds; /* roughly what `dispute` takes */
  void *data;

  int64_t (*rows)(int64_t unit, void *data); /* NULL where a unit is one row */
  /* The reference's time, as the FLOPs of a float64 matrix product that would take as long. */
  double (*flops)(int64_t unit, void *data);
  /* The op's own seeded choice, with the edges. */
  bool (*in_sample)(int64_t unit, void *data);
  /* The distance from the witness over the least tolerance. It is called on several threads, after
   * the sample has been judged. */
  double (*dispute)(int64_t unit, void *data);
  /* Holds these units to the reference. False: out of memory. */
  bool (*judge)(const int64_t *units, int64_t count, void *data);
} coverage_units;

/* `answer` is where `judge` puts its findings. False: out of memory. */
bool coverage_judge(const coverage_units *units, const judge_request *request, verdict *answer);

#endif
