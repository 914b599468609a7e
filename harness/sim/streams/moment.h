/* The order that streams and events put on queued work.
 *
 * Every task has a serial number, in the order in which they were queued. It follows the earlier
 * tasks of its own stream, and those of other streams up to the positions in its `past`, which
 * grows whenever its stream waits for an event. */
#ifndef HARNESS_SIM_STREAMS_MOMENT_H
#define HARNESS_SIM_STREAMS_MOMENT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Everything queued on a stream up to a task. */
typedef struct {
  uint64_t stream, serial;
} sim_position;

typedef struct sim_past sim_past; /* never changed while it is shared; NULL is the empty one */

typedef struct {
  sim_position at;
  sim_past *past;
} sim_moment;

bool sim_moment_covers(const sim_moment *moment, sim_position position);
sim_moment sim_copy_moment(const sim_moment *moment);
void sim_drop_moment(sim_moment *moment);
/* Makes `moment` cover all that `other` does, but forgets serials up to `settled`. Returns false
 * without memory. */
bool sim_join_moment(sim_moment *moment, const sim_moment *other, uint64_t settled);

#endif
