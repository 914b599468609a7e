/* Tells a new failure in a run of one case from the reproducer of a known one. */
#ifndef HARNESS_HISTORY_GATE_SELECT_SINGLES_H
#define HARNESS_HISTORY_GATE_SELECT_SINGLES_H

#include "harness/history/gate/pairing.h"

/* `failure` is a result of `run`, in a case that the base lacks. It is known if the head's other
 * runs show that kernel failing, since it may be one of theirs shrunk, or if the same run failed at
 * the base's commit. */
bool singles_failure_is_new(const gate_sides *sides, const pairing *paired, const store_entry *run,
                            store_address failure, bool *is_new, diagnostic *error);

#endif
