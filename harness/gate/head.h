/* Picks the head: one version of the code, with all that was run of it. */
#ifndef HARNESS_GATE_HEAD_H
#define HARNESS_GATE_HEAD_H

#include "harness/gate/runs.h"

/* The head when the user names none. `base` is what the user named, and may be empty. A checkout
 * whose commit has no run is no verdict. */
bool head_choose(const store_catalog *catalog, const run_set *base, run_set *head,
                 diagnostic *error);

/* Moves the reproducers of the head's other runs to a set of their own. */
bool head_set_reproducers_aside(run_set *head, run_set *reproducers, diagnostic *error);

/* Drops the runs of code that has since been changed. */
bool head_trim(const store_catalog *catalog, run_set *head, diagnostic *error);

/* Whether a later run of the same cases may have had other uncommitted changes. Then this one
 * gives only its times. */
bool head_is_repeated(const store_catalog *catalog, const run_set *head, const store_entry *run);

#endif
