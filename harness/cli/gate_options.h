/* What `gate`, `compare` and `report` share. */
#ifndef HARNESS_CLI_GATE_OPTIONS_H
#define HARNESS_CLI_GATE_OPTIONS_H

#include "harness/cli/command.h"
#include "harness/history/gate/gate.h"

extern struct poptOption gate_sides_options[]; /* --base, --head, --db */
extern struct poptOption gate_policy_option[];
extern struct poptOption gate_output_options[]; /* --json, --junit, --markdown */

gate_request gate_options_request(void);

/* Call before printing anything. */
bool gate_options_check_outputs(diagnostic *error);
/* Prints the outcome, writes the files that were asked for, and returns the exit code. */
exit_code gate_options_write(const gate_outcome *outcome, diagnostic *error);

#endif
