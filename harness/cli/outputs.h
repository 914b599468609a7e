/* Where the command line sends a command's rows. */
#ifndef HARNESS_CLI_OUTPUTS_H
#define HARNESS_CLI_OUTPUTS_H

#include "harness/cli/setup.h"
#include "harness/run/commands/reporter.h"

/* --db, --label and --beside, for a command that stores its rows only on request. */
extern struct poptOption outputs_options[];

/* Whether --db, --label, --beside, --by-line, --json or --junit is given. */
bool outputs_are_wanted(void);

bool outputs_read(destination *to, diagnostic *error);
/* Both of outputs_read and reporter_open. */
bool outputs_open_reporter(reporter *self, const char *suite, sink_style style, diagnostic *error);

#endif
