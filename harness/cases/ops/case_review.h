/* What a loaded replay file says beyond its inputs: things that were not understood, and outputs of
 * its own. */
#ifndef HARNESS_CASES_OPS_CASE_REVIEW_H
#define HARNESS_CASES_OPS_CASE_REVIEW_H

#include "harness/cases/ops/op.h"

/* A new JSON list of the tensors that the case does not use, and of the metadata that it does not
 * follow, as phrases such as "tensor 'mask'". Notes are left out. */
json_object *case_review_not_understood(const safetensors *file, const workload *load);

bool case_review_has_expected(const workload *load);
/* Compares the file's expected tensors with the float64 reference of its inputs as they were
 * stored, before any rounding. False: out of memory. */
bool case_review_judge_expected(const safetensors *file, workload *load,
                                const judge_request *request, verdict *answer);

#endif
