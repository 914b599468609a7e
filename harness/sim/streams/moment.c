#include "harness/sim/streams/moment.h"

#include <stdlib.h>
#include <string.h>

struct sim_past {
  size_t references, count;
  sim_position ends[]; /* one for each stream, in ascending order */
};

static size_t count_of(const sim_past *past) { return past ? past->count : 0; }

/* Where the stream's position is, or would go. */
static size_t place_of(const sim_past *past, uint64_t stream) {
  size_t low = 0;
  for (size_t high = count_of(past); low < high;) {
    const size_t middle = (low + high) / 2;
    if (past->ends[middle].stream < stream) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low;
}

bool sim_moment_covers(const sim_moment *moment, sim_position position) {
  if (moment->at.stream == position.stream) return moment->at.serial >= position.serial;
  const sim_past *past = moment->past;
  const size_t at = place_of(past, position.stream);
  return at < count_of(past) && past->ends[at].stream == position.stream &&
         past->ends[at].serial >= position.serial;
}

sim_moment sim_copy_moment(const sim_moment *moment) {
  if (moment->past) moment->past->references++;
  return *moment;
}

void sim_drop_moment(sim_moment *moment) {
  if (moment->past && !--moment->past->references) free(moment->past);
  moment->past = NULL;
}

static void add_end(sim_past *past, sim_position end, uint64_t settled) {
  if (end.serial <= settled) return;
  const size_t at = place_of(past, end.stream);
  sim_position *place = &past->ends[at];
  if (at == past->count || place->stream != end.stream) {
    memmove(place + 1, place, (past->count++ - at) * sizeof end);
    *place = end;
  } else if (place->serial < end.serial) {
    *place = end;
  }
}

bool sim_join_moment(sim_moment *moment, const sim_moment *other, uint64_t settled) {
  const size_t own = count_of(moment->past);
  const size_t others = count_of(other->past);
  sim_past *joined = malloc(sizeof *joined + (own + others + 1) * sizeof(sim_position));
  if (!joined) return false;
  *joined = (sim_past){.references = 1};
  for (size_t i = 0; i < own; i++) add_end(joined, moment->past->ends[i], settled);
  for (size_t i = 0; i < others; i++) add_end(joined, other->past->ends[i], settled);
  add_end(joined, other->at, settled);
  sim_drop_moment(moment);
  moment->past = joined;
  return true;
}
