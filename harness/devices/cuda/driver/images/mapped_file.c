#include "harness/devices/cuda/driver/images/mapped_file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

bool mapped_file_open(mapped_file *file, const char *path) {
  const int descriptor = open(path, O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return false;
  file->bytes = (size_t)lseek(descriptor, 0, SEEK_END);
  file->data = mmap(NULL, file->bytes, PROT_READ, MAP_PRIVATE, descriptor, 0);
  close(descriptor);
  return file->data != MAP_FAILED;
}

void mapped_file_close(mapped_file file) { munmap((void *)file.data, file.bytes); }
