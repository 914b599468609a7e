/* The options that only the simulator can follow. */
#ifndef HARNESS_RUN_COMMANDS_SIMULATION_OPTIONS_H
#define HARNESS_RUN_COMMANDS_SIMULATION_OPTIONS_H

#include "harness/devices/backends/catalog.h"
#include "harness/devices/backends/simulation.h"
#include "harness/result/output/warnings.h"
#include "harness/run/library/headroom.h"

/* Fills zeroed options. Any of them is refused if a device is a GPU. */
bool simulation_options_read(const hr_options *given, const device_list *devices,
                             simulation_options *options, diagnostic *error);
/* Refuses the option of that name if a device is a GPU. */
bool simulation_options_require(const char *option, const device_list *devices, diagnostic *error);

/* After the last row: names the suppressions that matched nothing. */
void simulation_options_note_unused(const simulation_options *options, const warning_log *printed);

#endif
