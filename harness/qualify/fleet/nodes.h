#ifndef HARNESS_QUALIFY_FLEET_NODES_H
#define HARNESS_QUALIFY_FLEET_NODES_H

#include "harness/qualify/fleet/fleet.h"

/* Counts the hosts, and notes each that has fewer cards of a model than most that have it do. */
bool fleet_find_short_nodes(fleet *self, diagnostic *error);

#endif
