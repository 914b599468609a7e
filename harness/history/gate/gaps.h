/* What keeps a comparison that finds nothing from being a pass. */
#ifndef HARNESS_HISTORY_GATE_GAPS_H
#define HARNESS_HISTORY_GATE_GAPS_H

#include "harness/history/gate/gate.h"
#include "harness/history/gate/pairing.h"

/* Whether every run of the head finished, with all its shards. If not, `why` says what is lacking.
 */
bool gaps_head_is_complete(const gate_sides *sides, diagnostic *why);

/* Whether the two sides are what the user means to compare, and have all their results. */
bool gaps_sides_are_sound(const gate_sides *sides, const pairing *paired, diagnostic *why);

#endif
