#include "harness/base/file.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "harness/base/file_guard.h"

static bool read_stream(FILE *stream, size_t limit, file_contents *contents, diagnostic *error) {
  struct stat status = {0};
  fstat(fileno(stream), &status);
  /* A pipe has no size, so the buffer grows until a read falls short. */
  size_t capacity = (size_t)status.st_size + 4096;
  while ((size_t)status.st_size <= limit && contents->bytes <= limit) {
    char *grown = realloc(contents->data, capacity + 1);
    if (!grown) return out_of_memory(error);
    contents->data = grown;
    contents->bytes += fread(grown + contents->bytes, 1, capacity - contents->bytes, stream);
    grown[contents->bytes] = '\0';
    if (ferror(stream)) return bad_input(error, "%s", strerror(errno));
    if (feof(stream) && contents->bytes <= limit) return true;
    capacity *= 2;
  }
  return bad_input(error, "larger than the limit of %zu bytes", limit);
}

bool file_read(const char *path, size_t limit, file_contents *contents, diagnostic *error) {
  *contents = (file_contents){0};
  if (!file_guard_check_input(path, error)) return false;
  FILE *stream = fopen(path, "rbe");
  if (!stream) return bad_input(error, "%s: %s", path, strerror(errno));
  const bool ok = read_stream(stream, limit, contents, error);
  fclose(stream);
  if (ok) return true;
  free(contents->data);
  *contents = (file_contents){0};
  return failed_at(error, "%s", path);
}

bool file_read_text(const char *path, size_t limit, file_contents *contents, diagnostic *error) {
  if (!file_read(path, limit, contents, error)) return false;
  if (strncmp(contents->data, "\xEF\xBB\xBF", 3) == 0) {
    contents->bytes -= 3;
    memmove(contents->data, contents->data + 3, contents->bytes + 1);
  }
  return true;
}

bool file_is_same(const char *a, const char *b) {
  struct stat left;
  struct stat right;
  return stat(a, &left) == 0 && stat(b, &right) == 0 && left.st_dev == right.st_dev &&
         left.st_ino == right.st_ino;
}

bool file_make_folder(const char *path, diagnostic *error) {
  char *above = strdup(path);
  if (!above) return out_of_memory(error);
  for (char *slash = strchr(above, '/'); slash; slash = strchr(slash + 1, '/')) {
    *slash = '\0';
    mkdir(above, 0777); /* a failure here shows in the last one */
    *slash = '/';
  }
  free(above);
  struct stat status;
  const int cause = mkdir(path, 0777) == 0 ? 0 : errno;
  if (stat(path, &status) == 0 && S_ISDIR(status.st_mode)) return true;
  return bad_input(error, "cannot make the folder %s: %s", path, strerror(cause));
}

/* A device, a pipe or an open descriptor must not be renamed over. */
static bool is_written_in_place(const char *path, const char *target) {
  struct stat status;
  if (strncmp(path, "/dev/fd/", 8) == 0 || strncmp(path, "/dev/std", 8) == 0) return true;
  return stat(path, &status) == 0 ? !S_ISREG(status.st_mode) || !file_is_same(path, target)
                                  : errno != ENOENT || !*path || path[strlen(path) - 1] == '/';
}

bool file_create(const char *path, file_output *output, diagnostic *error) {
  *output = (file_output){.path = path};
  char target[PATH_MAX];
  file_guard_resolve(path, target);
  if (strcmp(path, "-") == 0) {
    output->stream = stdout;
  } else if (is_written_in_place(path, target)) {
    output->stream = fopen(path, "wbe");
  } else if (asprintf(&output->temporary, "%s.%d.tmp", target, (int)getpid()) < 0) {
    output->temporary = NULL;
  } else {
    output->target = strdup(target);
    if (output->target) output->stream = fopen(output->temporary, "wbe");
  }
  if (output->stream) return true;
  diagnostic_set(error, EXIT_BAD_INPUT, "cannot write %s: %s", path, strerror(errno));
  file_discard(output);
  return false;
}

bool file_commit(file_output *output, diagnostic *error) {
  const bool ok = fflush(output->stream) == 0 && !ferror(output->stream) &&
                  (!output->temporary || rename(output->temporary, output->target) == 0);
  if (!ok) {
    diagnostic_set(error, EXIT_NO_VERDICT, "cannot write %s: %s", output->path, strerror(errno));
  }
  file_discard(output);
  return ok;
}

void file_discard(file_output *output) {
  if (output->stream && output->stream != stdout) fclose(output->stream);
  if (output->temporary) unlink(output->temporary);
  free(output->temporary);
  free(output->target);
  *output = (file_output){0};
}
