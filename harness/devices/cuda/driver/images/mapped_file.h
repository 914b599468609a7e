/* A file to search for code, such as a program or an archive. Only the pages read cost memory. */
#ifndef HARNESS_DEVICES_CUDA_DRIVER_IMAGES_MAPPED_FILE_H
#define HARNESS_DEVICES_CUDA_DRIVER_IMAGES_MAPPED_FILE_H

#include <stdbool.h>
#include <stddef.h>

typedef struct {
  const char *data;
  size_t bytes;
} mapped_file;

/* Sets errno if it fails, as it does for an empty file. */
bool mapped_file_open(mapped_file *file, const char *path);
void mapped_file_close(mapped_file file);

#endif
