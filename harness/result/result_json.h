/* A result as a row of `--json`. docs/formats.md lists the keys. */
#ifndef HARNESS_RESULT_RESULT_JSON_H
#define HARNESS_RESULT_RESULT_JSON_H

#include "harness/base/json.h"
#include "harness/result/result.h"

json_object *result_to_json(const result *row);
/* Its raw times, which such a row leaves out. */
json_object *result_samples_to_json(const result_timing *timing);

#endif
