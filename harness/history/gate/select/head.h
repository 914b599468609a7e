/* Picks the head: one version of the code, with all that was run of it. */
#ifndef HARNESS_HISTORY_GATE_SELECT_HEAD_H
#define HARNESS_HISTORY_GATE_SELECT_HEAD_H

#include "harness/history/gate/select/edits.h"
#include "harness/history/gate/select/runs.h"

/* Whether the latest run is one that git cannot place, such as an import that names a commit of
 * another project, and comes after runs of the checkout's commit. */
bool head_is_unplaced(const store_catalog *catalog, const workspace *here);

/* The head when the user names none. `base` is what the user named, and may be empty. A checkout
 * whose commit has no run is no verdict. With `only_checkout`, unplaced runs are passed over. */
bool head_choose(const store_catalog *catalog, const workspace *here, bool only_checkout,
                 const run_set *base, run_set *head, diagnostic *error);

/* Keeps the runs of one version of the code: the checkout's if it is preferred and has any, else
 * the newest. */
bool head_keep_one_version(const workspace *here, bool prefers_checkout, run_set *head,
                           diagnostic *error);

/* Moves the reproducers of the head's other runs to a set of their own. */
bool head_set_reproducers_aside(run_set *head, run_set *reproducers, diagnostic *error);

/* Drops the runs that were done again after a change that git does not show. */
bool head_trim(const store_catalog *catalog, const workspace *here, run_set *head,
               diagnostic *error);

/* Whether a later run of the same cases may have had other uncommitted changes. Then this one
 * gives only its times. */
bool head_is_repeated(const store_catalog *catalog, const run_set *head, const store_entry *run);

#endif
