#include "harness/devices/cuda/exec/memory_file.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "harness/base/text.h"

bool memory_file_create(memory_file *self, const void *start, const void *end, diagnostic *error) {
  const ssize_t bytes = (const char *)end - (const char *)start;
  self->descriptor = memfd_create("headroom", MFD_CLOEXEC);
  /* Not /proc/self: a child's children may have been left no descriptors. */
  if (self->descriptor >= 0) TEXT_SET(self->path, "/proc/%d/fd/%d", getpid(), self->descriptor);
  return (self->descriptor >= 0 && write(self->descriptor, start, bytes) == bytes &&
          access(self->path, R_OK) == 0) ||
         no_verdict(error, "cannot hand over the simulator's CUDA runtime through /proc: %s",
                    strerror(errno));
}

void memory_file_close(memory_file *self) {
  if (*self->path) close(self->descriptor);
  *self->path = '\0';
}
