/* Preloaded into `headroom`, this stops the clock by which it times its workers, so that none is
 * ever late, however slow the machine. The workers themselves keep the real clock.
 *
 * What hangs on purpose first creates the file $CLOCK_HANG_FILE. Once that worker is all that the
 * supervisor waits for, the clock jumps $CLOCK_JUMP_SECONDS, and $CLOCK_HANG_FILE.seen is made. */
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

/* The clock then runs again, so that a hang which no test meant still ends. */
enum { LONGEST_STOP_SECONDS = 600 };

static struct timespec stopped_at;
static time_t jumped;

__attribute__((constructor)) static void stop(void) {
  syscall(SYS_clock_gettime, CLOCK_MONOTONIC, &stopped_at);
  unsetenv("LD_PRELOAD");
}

int clock_gettime(clockid_t clock, struct timespec *now) {
  const int status = (int)syscall(SYS_clock_gettime, clock, now);
  if (clock != CLOCK_MONOTONIC) return status;
  if (now->tv_sec - stopped_at.tv_sec < LONGEST_STOP_SECONDS) *now = stopped_at;
  now->tv_sec += jumped;
  return status;
}

static void jump_once(const char *hang_file) {
  char seen[PATH_MAX];
  snprintf(seen, sizeof seen, "%s.seen", hang_file);
  const int mark = open(seen, O_CREAT | O_EXCL | O_WRONLY, 0600);
  const char *seconds = getenv("CLOCK_JUMP_SECONDS");
  if (mark >= 0 && close(mark) == 0 && seconds) jumped += strtol(seconds, NULL, 10);
}

static int supervised_poll(struct pollfd *files, nfds_t count, int milliseconds) {
  /* Looked at first, so that all that the worker said before it hung has been heard. */
  const char *hang_file = getenv("CLOCK_HANG_FILE");
  const bool hangs = hang_file && access(hang_file, F_OK) == 0;
  const int ready = (int)syscall(SYS_poll, files, count, milliseconds);
  int awaited = 0;
  for (nfds_t i = 0; ready == 0 && i < count; i++) awaited += files[i].fd >= 0;
  if (hangs && awaited == 1) jump_once(hang_file);
  return ready;
}

/* What a call to poll becomes under _FORTIFY_SOURCE. */
int __poll_chk(struct pollfd *files, nfds_t count, int milliseconds, size_t bytes) {
  (void)bytes;
  return supervised_poll(files, count, milliseconds);
}

int poll(struct pollfd *files, nfds_t count, int milliseconds) {
  return supervised_poll(files, count, milliseconds);
}
