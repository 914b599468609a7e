/* Tells when the head is not all that the user means: the code has changed since some of it ran. */
#ifndef HARNESS_HISTORY_GATE_SELECT_STALE_H
#define HARNESS_HISTORY_GATE_SELECT_STALE_H

#include "harness/history/gate/select/edits.h"
#include "harness/history/gate/select/sides.h"

/* Sets `sides->stale` if so. `named` is what --head matched, of any version; else it is empty. */
bool stale_find(gate_sides *sides, const workspace *here, const run_set *named, diagnostic *error);

#endif
