/* Groups cases of like duration. Short cases are noisier than long ones and feel the host more, so
 * a case is judged by its band, and not by the whole suite. */
#ifndef HARNESS_HISTORY_GATE_STATS_BANDS_H
#define HARNESS_HISTORY_GATE_STATS_BANDS_H

#include "harness/history/gate/stats/slowdown.h"

enum { BANDS_MAX = 16 };

typedef struct {
  int count;
  int *members;              /* indices of cases, from the shortest */
  int starts[BANDS_MAX + 1]; /* in `members`; the last is the number of cases */
  double log_us[BANDS_MAX];  /* the duration of each band's middle case */
} band_list;

/* Few cases, or cases of one duration, make one band. False if out of memory. */
bool bands_find(const timed_case *cases, int count, band_list *bands);
void bands_free(band_list *bands);

static inline int bands_size(const band_list *bands, int band) {
  return bands->starts[band + 1] - bands->starts[band];
}

#endif
