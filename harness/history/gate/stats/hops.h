/* Cases that hop between levels from one process to the next. A head that sits on a level which
 * the base also visited shows nothing, however far that is from the base's mean. */
#ifndef HARNESS_HISTORY_GATE_STATS_HOPS_H
#define HARNESS_HISTORY_GATE_STATS_HOPS_H

#include "harness/history/gate/stats/slowdown.h"

/* How a case's base runs move. */
typedef struct {
  double width; /* the noise within one level */
  int away;     /* runs that are off the commonest level */
  int moves;    /* between neighbouring runs, from one level to another */
  bool returns; /* some other level was reached twice, with the commonest in between */
  int settled;  /* runs since the last move */
} hop_pattern;

/* `typical` is the noise of the typical case. */
hop_pattern hops_describe(const timed_case *item, double typical);

/* Whether to judge the case as hopping. Where like cases often hop, less proof is needed. */
bool hops_are_likely(const hop_pattern *pattern, bool is_common);

typedef struct {
  double shift;      /* that best lays the base's levels over the head's runs */
  bool changed;      /* the head is far likelier with that shift than with none */
  double detectable; /* a shift that would be called a change four times in five */
} hop_verdict;

/* `chance` is the false alarm rate that this one case is allowed. */
hop_verdict hops_judge(const timed_case *item, double width, double chance);

#endif
