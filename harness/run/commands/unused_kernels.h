/* The kernels and plugins that were asked for, and ran no case. */
#ifndef HARNESS_RUN_COMMANDS_UNUSED_KERNELS_H
#define HARNESS_RUN_COMMANDS_UNUSED_KERNELS_H

#include "harness/result/output/sink.h"
#include "harness/run/commands/handle.h"

/* Call it with every row, before the other two. */
void unused_kernels_count_row(hr_handle *self, const result *row);
void unused_kernels_note(const hr_handle *self);
/* Other kernels' passes say nothing of a plugin that ran no case, so it gets no verdict. */
void unused_kernels_report_plugins(const hr_handle *self, sink *out, FILE *text);

#endif
