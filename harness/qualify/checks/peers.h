/* Copies between each ordered pair of cards, and which card is to blame for a bad one. */
#ifndef HARNESS_QUALIFY_CHECKS_PEERS_H
#define HARNESS_QUALIFY_CHECKS_PEERS_H

#include "harness/qualify/supervisor.h"

/* Settles each card's peer copy. Cards that have already failed take no part. */
void peers_run(supervisor *parent);

/* `pairs` is [from][to] for `count` cards, pending where there was no copy. Where one card fails
 * with several others that fail with it alone, they are excused. */
check peers_sum_up(const check *pairs, const shared_card *shared_cards, int count, int index);

#endif
