/* The options of the four commands that run kernels on the simulator. */
#ifndef HARNESS_CLI_SIMULATION_FLAGS_H
#define HARNESS_CLI_SIMULATION_FLAGS_H

#include "harness/cli/command.h"
#include "harness/result/output/sink.h"
#include "harness/run/commands/simulation_options.h"

/* --pedantic, --schedules, --suppress, --suppressions, --by-line */
extern struct poptOption simulation_flags[];
/* The command's one log. */
extern warning_log simulation_warnings;

bool simulation_flags_count_lines(void);
/* Sets all but --by-line. */
void simulation_flags_give(hr_options *given);
/* These two carry out --by-line, where lines are counted and where they are printed. */
bool simulation_flags_set_counting(const device_list *devices, simulation_options *options,
                                   diagnostic *error);
bool simulation_flags_set_printing(sink_options *sink, diagnostic *error);

/* After the last row: names the suppressions that matched nothing. Passes the code on. */
exit_code simulation_flags_finish(const simulation_options *options, exit_code code);

#endif
