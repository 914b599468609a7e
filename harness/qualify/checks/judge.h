/* From what was read and measured to each check's status. */
#ifndef HARNESS_QUALIFY_CHECKS_JUDGE_H
#define HARNESS_QUALIFY_CHECKS_JUDGE_H

#include "harness/qualify/profile.h"
#include "harness/qualify/shared_card.h"

/* Fills in the checks that NVML answers, with the limits that hold where a profile gives none.
 * `like_cards` is how many of its model took part. */
void judge_health(card *record, const watch_log *log, int like_cards);

/* Holds each figure against its limit. A speed of the card's own that has no floor is skipped,
 * never passed; one that depends on the machine is only reported. */
void judge_figures(card *record, const profile *limits, int like_cards);

#endif
