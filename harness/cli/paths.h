/* Finds the files that a command line names, and refuses one whose outputs would destroy any. */
#ifndef HARNESS_CLI_PATHS_H
#define HARNESS_CLI_PATHS_H

#include "harness/cli/command.h"

/* `options` are a command's parsed options, and end with NULL. Those named json, junit, markdown,
 * out and save-profile are outputs, and db is a database. Any other FILE is an input.
 * `takes_stdout` is set if an output goes there. */
bool paths_check(const struct poptOption *const *options, const char *const *inputs,
                 bool *takes_stdout, diagnostic *error);

#endif
