/* Tells when the head is not all that the user means: the code has changed since some of it ran. */
#ifndef HARNESS_GATE_STALE_H
#define HARNESS_GATE_STALE_H

#include "harness/gate/edits.h"
#include "harness/gate/sides.h"

/* Sets `sides->stale` if so. `named` is what --head matched, of any version; else it is empty. */
bool stale_find(gate_sides *sides, const workspace *here, const run_set *named, diagnostic *error);

#endif
