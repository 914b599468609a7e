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

static sim_past *resize(sim_past *past, size_t count) {
  return realloc(past, sizeof *past + count * sizeof(sim_position));
}

/* Gives the moment a past of its own, with room for `more` positions. */
static bool unshare(sim_moment *moment, size_t more, uint64_t settled) {
  sim_past *old = moment->past;
  const bool is_own = old && old->references == 1;
  sim_past *own = resize(is_own ? old : NULL, count_of(old) + more);
  if (!own) return false;
  if (!is_own) {
    *own = (sim_past){.references = 1};
    for (size_t i = 0; i < count_of(old); i++) {
      if (old->ends[i].serial > settled) own->ends[own->count++] = old->ends[i];
    }
    sim_drop_moment(moment);
  }
  moment->past = own;
  return true;
}

bool sim_join_moment(sim_moment *moment, const sim_moment *other, uint64_t settled) {
  if (!unshare(moment, count_of(other->past) + 1, settled)) return false;
  sim_past *past = moment->past;
  for (size_t i = 0; i < count_of(other->past); i++) add_end(past, other->past->ends[i], settled);
  add_end(past, other->at, settled);
  sim_past *trimmed = resize(past, past->count);
  moment->past = trimmed ? trimmed : past;
  return true;
}
