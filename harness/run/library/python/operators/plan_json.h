/* A plan's launches as JSON, which Python runs on its simulated device. */
#ifndef HARNESS_RUN_LIBRARY_PYTHON_OPERATORS_PLAN_JSON_H
#define HARNESS_RUN_LIBRARY_PYTHON_OPERATORS_PLAN_JSON_H

#include "harness/base/json.h"
#include "kernels/common/launch_plan.h"

/* A launch's "ptx" is the address of its text, which lasts. An argument is its bytes in hex, or an
 * object for a tensor map. */
json_object *plan_json_launches(const launch_plan *plan);

#endif
