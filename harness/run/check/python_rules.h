/* What the check of a Python function has beyond a C kernel's. Both do nothing for the latter. */
#ifndef HARNESS_RUN_CHECK_PYTHON_RULES_H
#define HARNESS_RUN_CHECK_PYTHON_RULES_H

#include "harness/run/check/kernel_check.h"

/* Asks whether it takes the case, and marks the outputs that it omits. False sets the device's
 * `failure`. */
bool python_rules_begin(const kernel_check *check, const kernel *candidate);
/* Takes the marks off, and makes a row that has passed say what its pass leaves out. */
void python_rules_end(const kernel_check *check, const kernel *candidate, bool timed_with_host,
                      result *row);

#endif
