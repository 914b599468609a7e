/* A loop on all cores. */
#ifndef HARNESS_BASE_PARALLEL_H
#define HARNESS_BASE_PARALLEL_H

#include <stdint.h>

/* Those that this process may run on. */
int parallel_cores(void);

typedef void parallel_body(int64_t first, int64_t end, void *data);

/* Calls `body` on ranges that cover [0, count), and returns when all are done. `nanoseconds` is
 * roughly what one index takes: a short loop stays on this thread. */
void parallel_for(int64_t count, double nanoseconds, parallel_body *body, void *data);

#endif
