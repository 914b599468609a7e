/* What the parent and its probes share about one card. It lies in shared memory, so that what a
 * probe had found is kept when it crashes or hangs. */
#ifndef HARNESS_QUALIFY_SHARED_CARD_H
#define HARNESS_QUALIFY_SHARED_CARD_H

#include <stdatomic.h>

#include "harness/devices/backends/health.h"
#include "harness/qualify/card.h"
#include "harness/qualify/schedule.h"

enum { WATCH_MAX_XIDS = 8 };

/* Only the card's watcher writes it, until that has ended. */
typedef struct {
  bool begun, finished; /* `before` and `after` are filled in */
  atomic_bool lost;
  char trouble[512]; /* why it did not begin or finish, or how the card was lost */
  health_identity identity;
  health_value before[HEALTH_COUNT], after[HEALTH_COUNT];
  double highest[HEALTH_SENSOR_COUNT]; /* NaN for a sensor that never answered */
  double width_under_load;             /* the narrowest; NaN if it was not read then */

  int64_t load_samples, throttled_samples; /* of the clock reasons */
  int64_t unanswered_samples;
  double throttled_from;
  uint32_t throttle_reasons;

  nvmlReturn_t xid_code;
  int64_t xid_count;
  uint64_t xids[WATCH_MAX_XIDS];
} watch_log;

typedef struct {
  device_info info;
  card record;
  watch_log watch;
  atomic_bool loaded; /* the sustained load is running */
  double began;       /* when the probe, with the card open, began its task; 0 before that */
  check peer_copy;    /* the latest peer copy from this card */
} shared_card;

typedef struct {
  phase phase;
  int card;
  int peer;
  int shared_file; /* an inherited descriptor, of all the shared cards */
  int card_count;
  int threads; /* for a simulated device */
  schedule plan;
} probe_task;

/* A probe's whole life: serves tasks until the parent closes its socket. After each it sends one
 * bool, which is whether it can take another. */
bool probe_serve(diagnostic *error);

/* The checks that a phase settles, ended by CHECK_COUNT. */
const check_id *probe_checks(phase of);

/* Settles what a phase left pending. A failure goes to the first such check, and skips the rest. */
void probe_abandon(shared_card *on, phase of, check_status status, const char *cause);

/* Reads a card's health, reports, samples its sensors until the socket closes, and reads it again.
 */
void watch_card(shared_card *on, const schedule *plan);

#endif
