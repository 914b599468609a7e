#include "harness/history/gate/select/duties.h"

#include <stdlib.h>
#include <string.h>

#include "harness/base/array.h"
#include "harness/history/gate/select/kinship.h"

enum { ANY_MODEL = -1 };

/* The newest commit at which a suite ran to its end on a device model. */
typedef struct {
  const char *suite;
  int model;
  const char *commit;
} last_run;

typedef struct {
  int count;
  last_run *items;
} last_runs;

static const last_run *find_last(const last_runs *seen, const store_run *run, int model) {
  for (int i = 0; i < seen->count; i++) {
    const last_run *item = &seen->items[i];
    if (item->model == model && store_same_text(item->suite, run->suite)) return item;
  }
  return NULL;
}

static bool add_last(last_runs *seen, const store_run *run, int model) {
  if (find_last(seen, run, model)) return true;
  last_run *added = ARRAY_PUSH(seen->items, seen->count);
  if (added) *added = (last_run){run->suite, model, run->commit};
  return added;
}

static bool is_outdated(const last_runs *seen, const store_run *run, int model) {
  const last_run *last = find_last(seen, run, model);
  return last && !store_same_text(last->commit, run->commit);
}

static bool has_model(const gate_sides *sides, int model) {
  for (int i = 0; i < sides->head.count; i++) {
    const store_entry *run = sides->head.runs[i];
    for (int j = 0; j < run->device_count; j++) {
      if (sides->catalog.devices[run->devices[j]].model == model) return true;
    }
  }
  return false;
}

static bool share_named_suite(const gate_sides *sides) {
  for (int i = 0; i < sides->base.count; i++) {
    const char *suite = sides->base.runs[i]->about.suite;
    if (suite && runs_have_suite(&sides->head, suite)) return true;
  }
  return false;
}

/* A suite that the head did not try is not lost, and cases that someone once typed are not due. */
static duty duty_of_suite(const gate_sides *sides, const store_run *run, bool share_suite) {
  bool only_reproducers = true;
  for (int i = 0; only_reproducers && i < sides->head.count; i++) {
    only_reproducers = kinship_is_reproducer(&sides->head.runs[i]->about, run);
  }
  if (only_reproducers) return DUTY_UNCHECKED;
  if (!share_suite || strcmp(run->source, "run") != 0) return DUTY_LOST;
  if (!run->suite) return DUTY_NONE;
  return runs_have_suite(&sides->head, run->suite) ? DUTY_LOST : DUTY_UNCHECKED;
}

uint8_t *duties_find(const gate_sides *sides) {
  const store_catalog *catalog = &sides->catalog;
  uint8_t *duties = calloc((size_t)sides->base.count * catalog->device_count + 1, 1);
  const bool share_suite = share_named_suite(sides);
  last_runs seen = {0};
  bool ok = duties;
  for (int i = sides->base.count - 1; ok && i >= sides->base.first_current; i--) {
    const store_entry *entry = sides->base.runs[i];
    const store_run *run = &entry->about;
    const duty owed = runs_contain(&sides->missed, entry) ? DUTY_UNCHECKED
                                                          : duty_of_suite(sides, run, share_suite);
    for (int j = 0; ok && j < entry->device_count; j++) {
      const int model = catalog->devices[entry->devices[j]].model;
      if (!is_outdated(&seen, run, has_model(sides, model) ? model : ANY_MODEL)) {
        duties[(size_t)i * catalog->device_count + model] = owed;
      }
      ok = !entry->is_complete || (add_last(&seen, run, model) && add_last(&seen, run, ANY_MODEL));
    }
  }
  free(seen.items);
  if (ok) return duties;
  free(duties);
  return NULL;
}
