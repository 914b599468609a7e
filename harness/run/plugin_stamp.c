#include "harness/run/plugin_stamp.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "harness/base/array.h"
#include "harness/base/hash.h"

typedef struct {
  uint64_t path_hash, stamp;
} seen_file;

/* What is loaded belongs to the process, and so does this. */
static seen_file *seen;
static int seen_count;

static seen_file *entry_for(const char *absolute) {
  const uint64_t path_hash = hash_bytes(0, absolute, strlen(absolute));
  for (int i = 0; i < seen_count; i++) {
    if (seen[i].path_hash == path_hash) return &seen[i];
  }
  seen_file *added = ARRAY_PUSH(seen, seen_count);
  if (added) *added = (seen_file){.path_hash = path_hash};
  return added;
}

bool plugin_stamp_check(const char *path, uint64_t *stamp, diagnostic *error) {
  char absolute[PATH_MAX];
  struct stat file;
  if (!realpath(path, absolute) || stat(absolute, &file) != 0) return true; /* loading says why */
  const int64_t marks[] = {(int64_t)file.st_ino, file.st_size, file.st_mtim.tv_sec,
                           file.st_mtim.tv_nsec};
  const uint64_t now = hash_bytes(0, marks, sizeof marks) | 1;
  if (*stamp && *stamp != now)
    return no_verdict(error, "plugin %s has changed since the run was set up", path);
  seen_file *entry = entry_for(absolute);
  if (!entry) return out_of_memory(error);
  if (entry->stamp && entry->stamp != now && dlopen(absolute, RTLD_NOW | RTLD_NOLOAD)) {
    return no_verdict(error,
                      "plugin %s has changed since this process loaded it; give the new build "
                      "another name, or start a new process",
                      path);
  }
  *stamp = entry->stamp = now;
  return true;
}
