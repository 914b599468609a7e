/* What a reader needs to know to trust a verdict: what was left out, and what could be seen. */
#ifndef HARNESS_HISTORY_GATE_OUTPUT_NOTES_H
#define HARNESS_HISTORY_GATE_OUTPUT_NOTES_H

#include "harness/history/gate/gate.h"
#include "harness/history/gate/pairing.h"

void notes_on_gap(gate_outcome *outcome, const char *gap);
void notes_on_runs(gate_outcome *outcome, const pairing *paired);
bool notes_on_warnings(gate_outcome *outcome, const pairing *paired, diagnostic *error);
bool notes_on_timing(gate_outcome *outcome, diagnostic *error);
void notes_on_policy(gate_outcome *outcome);

#endif
