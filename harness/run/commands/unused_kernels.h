/* The kernels and plugins that were asked for, and ran no case. */
#ifndef HARNESS_RUN_COMMANDS_UNUSED_KERNELS_H
#define HARNESS_RUN_COMMANDS_UNUSED_KERNELS_H

#include "harness/result/output/sink.h"
#include "harness/run/commands/handle.h"

/* Call it with every row, before the other two. */
void unused_kernels_count_row(hr_handle *self, const result *row);
/* Each row of a Python function says as much, so a caller that takes rows needs no notes of those.
 */
void unused_kernels_note(const hr_handle *self, bool of_python);
/* Other kernels' passes say nothing of a plugin that ran no case, so it gets no verdict. */
void unused_kernels_report_plugins(const hr_handle *self, sink *out, FILE *text);

#endif
