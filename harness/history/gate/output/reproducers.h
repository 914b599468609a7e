/* Adds to a result's reproducer the options that show what the gate found. */
#ifndef HARNESS_HISTORY_GATE_OUTPUT_REPRODUCERS_H
#define HARNESS_HISTORY_GATE_OUTPUT_REPRODUCERS_H

#include "harness/history/gate/gate.h"

/* If the change is of a counter or resource, the command prints that beside the base's value. */
void reproducer_add_base_figure(const gate_change *change, result *row);

/* If the row is a failure that `run` can shrink, the command does so. */
void reproducer_add_shrink(result *row);

#endif
