/* Holds the outputs of a plugin's op to that plugin's reference. */
#ifndef HARNESS_OPS_PLUGIN_JUDGE_H
#define HARNESS_OPS_PLUGIN_JUDGE_H

#include "harness/ops/verdict.h"
#include "kernels/api/hr_op.h"

/* False: out of memory. */
bool plugin_judge(const hr_op *api, const hr_op_case *spec, const workload *load,
                  const judge_request *request, verdict *answer);

#endif
