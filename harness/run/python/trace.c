#include "harness/run/python/trace.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "harness/base/clock.h"
#include "harness/base/text.h"
#include "harness/run/workers/protocol.h"

enum { TRACE_BYTES = 1 << 16, WRITING_SECONDS = 3 };

int trace_create(void) {
  const int first = memfd_create("headroom trace", MFD_CLOEXEC);
  const int trace = fcntl(first, F_DUPFD_CLOEXEC, WORKER_FIRST_FREE);
  close(first);
  return trace;
}

/* Leaves the path in `text`. Returns the line, or 0. */
static long find_line(int trace, char text[static TRACE_BYTES]) {
  const ssize_t bytes = pread(trace, text, TRACE_BYTES - 1, 0);
  text[bytes > 0 ? bytes : 0] = '\0';
  char *stack = strchr(text, '\n');
  if (!stack) return 0;
  *stack++ = '\0';
  char frame[2048];
  TEXT_SET(frame, "File \"%s\", line ", text);
  const char *found = strstr(stack, frame);
  return found && strchr(found, '\n') ? strtol(found + strlen(frame), NULL, 10) : 0;
}

void trace_interrupt(int trace, const process *hung) {
  char path[TRACE_BYTES];
  find_line(trace, path);
  if (!*path || !hung->pid) return;
  kill(hung->pid, SIGVTALRM); /* which no library is likely to have taken */
  const double end = clock_seconds() + WRITING_SECONDS;
  while (!find_line(trace, path) && clock_seconds() < end) usleep(1000);
}

void trace_append_line(int trace, result_outcome *outcome) {
  char path[TRACE_BYTES];
  const long line = find_line(trace, path);
  if (line) TEXT_APPEND(outcome->reason, ", at %s:%ld", path, line);
  if (*path) (void)!ftruncate(trace, 0);
}
