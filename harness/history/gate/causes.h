/* Groups the findings that are likely to have one cause. */
#ifndef HARNESS_HISTORY_GATE_CAUSES_H
#define HARNESS_HISTORY_GATE_CAUSES_H

#include "harness/history/gate/gate.h"
#include "harness/history/gate/pairing.h"

/* Gives each finding its cause. The changes are in their final order. */
bool causes_find(gate_outcome *outcome, const pairing *paired, diagnostic *error);
void causes_free(gate_outcome *outcome);

#endif
