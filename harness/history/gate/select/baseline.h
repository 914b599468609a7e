/* Picks the runs to compare with when the user names none. */
#ifndef HARNESS_HISTORY_GATE_SELECT_BASELINE_H
#define HARNESS_HISTORY_GATE_SELECT_BASELINE_H

#include "harness/history/gate/select/sides.h"

/* Sets each run's place in the ancestry of `commit`: 0 for the commit itself, then nearest first,
 * and -1 outside it. Returns how many commits git knows there, or -1 if out of memory. */
int baseline_depths(const store_catalog *catalog, const char *commit, int *depths);

/* Sets the base, given the head. Finding none is no verdict. */
bool baseline_choose(gate_sides *sides, const sides_request *request, diagnostic *error);

/* A reproducer is a baseline only for a head that ran single cases too. */
bool baseline_drop_reproducers(const run_set *head, run_set *base, diagnostic *error);

#endif
