#include "harness/history/gate/stats/bands.h"

#include <math.h>
#include <stdlib.h>

/* A band grows until it has this many cases and its durations span this factor. */
enum { LEAST_CASES = 10, LEAST_SPAN = 3 };

static int shortest_first(const void *a, const void *b, void *levels) {
  const int left = *(const int *)a;
  const int right = *(const int *)b;
  const double gap = ((const double *)levels)[left] - ((const double *)levels)[right];
  return gap == 0 ? left - right : gap > 0 ? 1 : -1;
}

bool bands_find(const timed_case *cases, int count, band_list *bands) {
  *bands = (band_list){.count = 1, .members = calloc(count, sizeof(int))};
  double *levels = calloc(count, sizeof *levels);
  if (!levels || !bands->members) {
    free(levels);
    return false;
  }
  int *members = bands->members;
  for (int i = 0; i < count; i++) {
    members[i] = i;
    levels[i] = steps_median(cases[i].base, cases[i].base_count);
  }
  qsort_r(members, count, sizeof *members, shortest_first, levels);
  for (int i = 0; i + LEAST_CASES <= count && bands->count < BANDS_MAX; i++) {
    const int start = bands->starts[bands->count - 1];
    if (i - start >= LEAST_CASES && levels[members[i]] - levels[members[start]] > log(LEAST_SPAN)) {
      bands->starts[bands->count++] = i;
    }
  }
  bands->starts[bands->count] = count;
  for (int band = 0; band < bands->count; band++) {
    bands->log_us[band] = levels[members[bands->starts[band] + bands_size(bands, band) / 2]];
  }
  free(levels);
  return true;
}

void bands_free(band_list *bands) { free(bands->members); }
