/* Reduces a failing case to a smallest one that fails in the same way. */
#ifndef HARNESS_RUN_SHRINK_H
#define HARNESS_RUN_SHRINK_H

#include "harness/run/workers/pool.h"

/* `failure` is a row of the pool's run, and becomes the row of the smallest case. No single axis of
 * that case can be put back to its default, halved or lowered a step without the failure going. */
bool shrink_failure(const pool *run, result *failure, diagnostic *error);

#endif
