/* --beside: shows a result's counters and resources beside the values that a base had. The gate
 * puts it into the reproducers of its findings. */
#ifndef HARNESS_CLI_BESIDE_H
#define HARNESS_CLI_BESIDE_H

#include "harness/cli/command.h"
#include "harness/result/result.h"

extern struct poptOption beside_option[];

bool beside_is_given(void);

/* Call before any work. */
bool beside_parse(diagnostic *error);

/* Prints a line for each figure that was asked for, if the row passed. */
void beside_print(const result *row, FILE *out);

/* Names on standard error each value that no row was printed beside. */
void beside_note_unused(void);

#endif
