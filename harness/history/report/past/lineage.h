/* Which runs lead to the head, so that sibling branches are never taken for one history. */
#ifndef HARNESS_HISTORY_REPORT_PAST_LINEAGE_H
#define HARNESS_HISTORY_REPORT_PAST_LINEAGE_H

#include "harness/base/json.h"
#include "harness/history/gate/select/sides.h"

/* Fills `line`, oldest first, with the runs of the head's first parents, and from `first_current`
 * on with the head's own.
 * Against a base on another branch, it is that branch which comes before the head. Where git knows
 * neither, it is the base, and the earlier runs with its label. */
bool lineage_find(const gate_sides *sides, run_set *line, diagnostic *error);

/* A new object whose keys are the commits that the clone has and the head lacks; or NULL. */
json_object *lineage_other_branches(const run_set *head);

#endif
