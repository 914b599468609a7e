/* A card that a probe has opened, and what the tests on it share. */
#ifndef HARNESS_QUALIFY_CHECKS_CARD_SESSION_H
#define HARNESS_QUALIFY_CHECKS_CARD_SESSION_H

#include "harness/devices/timing/sampler.h"
#include "harness/qualify/shared_card.h"
#include "kernels/qualify/params.h"

typedef struct {
  device *gpu; /* NULL until it is opened */
  shared_card *shared;
  check *checks;
  const schedule *plan;
  const hr_image *image;
  hr_address faults;
  sampler timer; /* not on a simulated device */
  nvmlDevice_t monitored;
} card_session;

/* Needs card_session_close even after a failure. */
bool card_session_open(card_session *self, shared_card *on, const probe_task *task,
                       diagnostic *error);
void card_session_close(card_session *self);

/* All the calls below that return false have left the cause in the device's `failure`. */

uint32_t card_session_blocks(const card_session *self);
bool card_session_launch(card_session *self, const char *entry, const void *params, size_t bytes);

/* These two only queue work. `origin` is where the pattern was first written. */
bool card_session_write_pattern(card_session *self, hr_address data, uint64_t bytes,
                                qualify_pattern pattern);
bool card_session_verify_pattern(card_session *self, hr_address data, uint64_t bytes,
                                 qualify_pattern pattern, hr_address origin);
/* Waits, and takes what was found since the previous call. */
bool card_session_take_faults(card_session *self, qualify_faults *faults);

/* Times one execution. The work is too long for launch overhead to matter. */
bool card_session_time_once(card_session *self, bool (*enqueue)(void *), void *data,
                            double *microseconds);
/* The median time over about `seconds`, the first half of which warms the card up. */
bool card_session_time(card_session *self, bool (*enqueue)(void *), void *data, double seconds,
                       double *microseconds);

/* The tests. Each settles its phase's checks. */
bool memory_test(card_session *self);
bool copies_test_device(card_session *self);
bool copies_test_host(card_session *self);
bool copies_test_peer(card_session *from, card_session *to);
bool gemm_test(card_session *self);
bool load_test(card_session *self);

#endif
