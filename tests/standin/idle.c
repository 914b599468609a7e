/* An idle card, which computes nothing, so that a run's time is the host's alone. Its memory is a
 * list of what was written. A large upload is not copied: it must stay on the host while in use. */
#include <stdlib.h>
#include <string.h>

#include "tests/standin/standin.h"

enum { MOST_COPIED_BYTES = 1 << 20 };

struct idle_write {
  idle_write *earlier;
  uint64_t start, end;
  const char *source; /* NULL for a fill */
  uint8_t value;
  char copy[];
};

bool standin_is_idle(void) { return standin_number("STANDIN_IDLE", 0) != 0; }

void idle_add(idle_write **writes, uint64_t start, uint64_t bytes, const void *source,
              uint8_t value) {
  const uint64_t copied = source && bytes <= MOST_COPIED_BYTES ? bytes : 0;
  idle_write *added = malloc(sizeof *added + copied);
  if (!added) abort();
  *added = (idle_write){*writes, start, start + bytes, source, value};
  if (copied) added->source = memcpy(added->copy, source, copied);
  *writes = added;
}

void idle_read(const idle_write *writes, uint64_t start, uint64_t bytes, char *target) {
  for (const uint64_t end = start + bytes; start < end;) {
    /* The latest write that holds `start` counts, up to where a later one begins. */
    uint64_t stop = end;
    const idle_write *found = writes;
    for (; found && (start < found->start || start >= found->end); found = found->earlier) {
      if (found->start > start && found->start < stop) stop = found->start;
    }
    if (found && found->end < stop) stop = found->end;
    if (found && found->source) {
      memmove(target, found->source + (start - found->start), stop - start);
    } else {
      memset(target, found ? found->value : 0, stop - start);
    }
    target += stop - start;
    start = stop;
  }
}

void idle_free(idle_write *writes) {
  while (writes) {
    idle_write *earlier = writes->earlier;
    free(writes);
    writes = earlier;
  }
}
