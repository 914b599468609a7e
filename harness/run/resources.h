/* What a kernel's launches need of a multiprocessor. */
#ifndef HARNESS_RUN_RESOURCES_H
#define HARNESS_RUN_RESOURCES_H

#include "harness/result/footprint.h"
#include "harness/result/result.h"
#include "kernels/common/launch_plan.h"

result_resources resources_of(const launch_plan *plan, const hr_limits *limits);
result_resources resources_of_launch(const hr_launch *launch, const hr_limits *limits);

/* Takes the figures from launches that were seen, where no plan gave them, or one gave them without
 * a ptxas report and so without the static shared memory. */
void resources_complete(result_resources *self, const footprint *seen, const hr_limits *limits);

/* Sets the row's `ptx_target`, if the simulator has seen a launch. */
void resources_name_target(result *row, const footprint *seen);

#endif
