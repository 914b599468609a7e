/* The options of the four commands that run kernels on the simulator. */
#ifndef HARNESS_CLI_SIMULATION_FLAGS_H
#define HARNESS_CLI_SIMULATION_FLAGS_H

#include "harness/cli/command.h"
#include "harness/devices/backends/catalog.h"
#include "harness/devices/backends/simulation.h"

/* --pedantic, --schedules, --suppress, --suppressions, --by-line */
extern struct poptOption simulation_flags[];

/* Fills zeroed options, which must last until the command ends. Any of them is refused if a device
 * is a GPU. */
bool simulation_flags_read(const device_list *devices, simulation_options *options,
                           diagnostic *error);
/* After that: where the lines' counters are, or NULL without --by-line. */
const char *simulation_flags_lines_path(void);
/* After the last row: names the suppressions that matched nothing. */
void simulation_flags_note_unused(void);

#endif
