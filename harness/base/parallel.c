#include "harness/base/parallel.h"

#include <math.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

/* OpenBLAS serves only so many callers at once. A range is worth far more than starting a thread.
 */
enum { MAX_THREADS = 32, RANGE_NANOSECONDS = 2000000 };

typedef struct {
  _Atomic int64_t next;
  int64_t count, range;
  parallel_body *body;
  void *data;
} loop;

int parallel_cores(void) {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

static void *take_ranges(void *data) {
  loop *self = data;
  for (int64_t first; (first = atomic_fetch_add(&self->next, self->range)) < self->count;) {
    const int64_t end = first + self->range;
    self->body(first, end < self->count ? end : self->count, self->data);
  }
  return NULL;
}

void parallel_for(int64_t count, double nanoseconds, parallel_body *body, void *data) {
  const int64_t range = (int64_t)ceil(RANGE_NANOSECONDS / fmax(nanoseconds, 0.01));
  loop shared = {.count = count, .range = range, .body = body, .data = data};
  const int cores = count > range ? parallel_cores() : 1;
  pthread_t others[MAX_THREADS - 1];
  int started = 0;
  while (started + 1 < cores && started + 1 < MAX_THREADS && (started + 1) * range < count &&
         pthread_create(&others[started], NULL, take_ranges, &shared) == 0) {
    started++;
  }
  take_ranges(&shared);
  while (started > 0) pthread_join(others[--started], NULL);
}
