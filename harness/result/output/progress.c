#include "harness/result/output/progress.h"

#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "harness/base/clock.h"
#include "harness/base/text.h"

enum { BAR_WIDTH = 20 };

static void draw(progress *self, const char *name) {
  struct winsize window = {0};
  ioctl(STDERR_FILENO, TIOCGWINSZ, &window);
  self->drawn = clock_seconds();
  const int filled = (int)(BAR_WIDTH * self->done / self->total);
  char line[512];
  TEXT_SET(line, "[%-*.*s] %ld/%ld", BAR_WIDTH, filled, "####################", self->done,
           self->total);
  if (self->failed) TEXT_APPEND(line, ", %ld FAILED", self->failed);
  if (self->done) {
    const double each = (self->drawn - self->started) / (double)self->done;
    TEXT_APPEND(line, ", %.0f s left  %s", each * (double)(self->total - self->done), name);
  }
  fprintf(stderr, "\r%.*s\033[K", window.ws_col ? window.ws_col - 1 : 79, line);
}

progress progress_begin(int64_t total) {
  progress self = {
      .visible = total > 0 && isatty(STDERR_FILENO), .total = total, .started = clock_seconds()};
  if (self.visible) draw(&self, "");
  return self;
}

void progress_step(progress *self, int failed, const char *name) {
  self->done++;
  self->failed += failed;
  if (self->visible && (self->done == self->total || clock_seconds() > self->drawn + 0.05))
    draw(self, name);
}

void progress_end(const progress *self) {
  if (self->visible) fputs("\r\033[K", stderr);
}
