/* Pairs of unordered accesses that widely used code makes on purpose. */
#ifndef HARNESS_SIM_CHECKS_IDIOMS_H
#define HARNESS_SIM_CHECKS_IDIOMS_H

#include "harness/sim/checks/history.h"

/* With neither set, the pair is a race. */
typedef struct {
  bool is_sound;
  const char *hazard; /* the end of its report, if it cannot be told from a mistake */
} sim_idiom;

/* `share_scope` says that both are at least volatile, and within each other's scope. */
sim_idiom sim_idiom_of(const sim_function *function, const sim_record *a, const sim_record *b,
                       bool share_scope, bool is_global);
/* Why a race is one, if it looks like such an idiom; or NULL. */
const char *sim_misused_idiom(const sim_function *function, const sim_record *a,
                              const sim_record *b);

#endif
