/* Finds the Python line at which a process crashed or hung. While a plugin's code runs, a file in
 * memory holds the plugin's path on a line. On a fatal signal Python adds its stack. */
#ifndef HARNESS_RUN_PYTHON_TRACE_H
#define HARNESS_RUN_PYTHON_TRACE_H

#include "harness/run/workers/process.h"

/* A descriptor, or -1. */
int trace_create(void);
/* If a plugin's code is running, ends the worker so that it, or its interpreter, writes the stack.
 */
void trace_interrupt(int trace, const process *hung);
/* Appends the plugin's innermost line to the reason, and empties the file. */
void trace_append_line(int trace, result_outcome *outcome);

#endif
