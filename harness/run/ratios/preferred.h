/* The kernel that Headroom would choose. It comes from the plans and never from the stored results,
 * where the best kernel may have failed or been left out. */
#ifndef HARNESS_RUN_RATIOS_PREFERRED_H
#define HARNESS_RUN_RATIOS_PREFERRED_H

#include "harness/cases/ops/case.h"

/* The built-in kernel of the highest priority that supports the case at that compute capability,
 * whether or not this build holds its code. NULL if none does, or the capability is unknown. */
const char *preferred_kernel(const test_case *spec, int cc);

#endif
