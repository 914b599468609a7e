/* Hands the two sides' times to the statistics, and keeps what they say of each result. */
#ifndef HARNESS_HISTORY_GATE_TIMES_H
#define HARNESS_HISTORY_GATE_TIMES_H

#include "harness/history/gate/gate.h"
#include "harness/history/gate/pairing.h"

/* Fills in the outcome's `timed`, whose count must be set, and the figures that sum it up. */
bool times_judge(gate_outcome *outcome, const pairing *paired, bool interleaved, diagnostic *error);

#endif
