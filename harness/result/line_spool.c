#include "harness/result/line_spool.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "harness/base/text.h"

enum { IDENTITY_DIGITS = 16 };

static void identify(const result *row, char identity[IDENTITY_DIGITS + 1]) {
  const char *const parts[] = {row->key, row->device.id, row->kernel};
  uint64_t hash = TEXT_HASH_START;
  for (int i = 0; i < COUNT_OF(parts); i++) hash = text_hash(hash, parts[i], strlen(parts[i]) + 1);
  snprintf(identity, IDENTITY_DIGITS + 1, "%016lx", hash);
}

bool line_spool_create(char path[LINE_SPOOL_PATH_BYTES], diagnostic *error) {
  const int file = memfd_create("headroom lines", MFD_CLOEXEC);
  snprintf(path, LINE_SPOOL_PATH_BYTES, "/proc/%d/fd/%d", getpid(), file);
  return file >= 0 || no_verdict(error, "cannot make a file in memory: %s", strerror(errno));
}

/* One write, so that several workers' do not mix. */
bool line_spool_put(const char *path, const result *row, line_table *table) {
  char identity[IDENTITY_DIGITS + 1];
  char *record = NULL;
  identify(row, identity);
  json_object *lines = line_table_take(table);
  const int bytes = asprintf(&record, "%s%s\n", identity, json_line(lines));
  json_object_put(lines);
  if (bytes < 0) return false;
  const int file = open(path, O_WRONLY | O_APPEND | O_CLOEXEC);
  const bool ok = file >= 0 && write(file, record, bytes) == bytes;
  if (file >= 0) close(file);
  free(record);
  return ok;
}

json_object *line_spool_get(line_spool_reader *self, const char *path, const result *row) {
  if (!self->file) self->file = fopen(path, "re");
  if (!self->file || fseek(self->file, self->indexed, SEEK_SET) != 0) return NULL;
  if (!self->offsets) self->offsets = json_object_new_object();
  char identity[IDENTITY_DIGITS + 1];
  char *record = NULL;
  size_t capacity = 0;
  for (ssize_t bytes; (bytes = getline(&record, &capacity, self->file)) > 0;) {
    TEXT_SET(identity, "%.*s", IDENTITY_DIGITS, record);
    json_set_integer(self->offsets, identity, self->indexed + IDENTITY_DIGITS);
    self->indexed += bytes;
  }
  identify(row, identity);
  json_object *offset = json_get(self->offsets, identity);
  const bool found = offset && fseek(self->file, json_object_get_int64(offset), SEEK_SET) == 0 &&
                     getline(&record, &capacity, self->file) > 0;
  json_object *lines = found ? json_tokener_parse(record) : NULL;
  free(record);
  return lines;
}

void line_spool_close(line_spool_reader *self) {
  if (self->file) fclose(self->file);
  json_object_put(self->offsets);
}
