/* A file with no place on disk, which this process and its descendants can open by name. */
#ifndef HARNESS_DEVICES_CUDA_EXEC_MEMORY_FILE_H
#define HARNESS_DEVICES_CUDA_EXEC_MEMORY_FILE_H

#include "harness/base/diagnostic.h"

/* The libraries that Headroom carries within itself. */
extern const char embedded_program_runtime[], embedded_program_runtime_end[];
extern const char embedded_plugin_runtime[], embedded_plugin_runtime_end[];
extern const char embedded_driver[], embedded_driver_end[];
extern const char embedded_unversioned_driver[], embedded_unversioned_driver_end[];

typedef struct {
  int descriptor;
  char path[48]; /* empty unless it is open */
} memory_file;

bool memory_file_create(memory_file *self, const void *start, const void *end, diagnostic *error);
void memory_file_close(memory_file *self);

#endif
