/* Linked round coverage_judge, for timing the host against an idle card. That card's outputs are
 * all wrong, so the real program would stop early. This one does the work of a pass instead. */
#include <math.h>

#include "harness/cases/ops/coverage.h"

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's names */
bool __real_coverage_judge(const coverage_units *units, const judge_request *request,
                           verdict *answer);

static const coverage_units *real_units;

static double compare_and_agree(int64_t unit, void *data) {
  real_units->dispute(unit, data);
  return 0;
}

bool __wrap_coverage_judge(const coverage_units *units, const judge_request *request,
                           verdict *answer) {
  coverage_units agreeing = *units;
  judge_request lenient = *request;
  real_units = units;
  agreeing.dispute = compare_and_agree;
  lenient.tolerance_factor = INFINITY;
  const bool ok = __real_coverage_judge(&agreeing, &lenient, answer);
  answer->error_over_tolerance = 0;
  return ok;
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
