#include "harness/base/file_guard.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "harness/base/array.h"
#include "harness/base/text.h"

enum { MAX_LINKS = 40 };

/* What SQLite keeps beside a database. Losing one loses the latest results. */
static const char *const side_files[] = {"-wal", "-shm", "-journal"};

typedef struct {
  char *shown; /* the option and its value */
  char *resolved;
  struct stat status; /* zeroed where there is no file yet */
  bool may_be_read;
} output;

static output *outputs;
static int output_count;
static char database[PATH_MAX]; /* the latest that was checked */

/* Unlike realpath, it goes on past a part that is missing, such as a link's target. */
void file_guard_resolve(const char *path, char resolved[static PATH_MAX]) {
  char rest[PATH_MAX];
  TEXT_SET(rest, "%s", path);
  if (*path == '/' || !getcwd(resolved, PATH_MAX) || strcmp(resolved, "/") == 0) *resolved = '\0';
  int links = 0;
  for (char *next = rest, *part; (part = strsep(&next, "/"));) {
    char *last = strrchr(resolved, '/');
    if (strcmp(part, "..") == 0 && last) *last = '\0';
    if (!*part || strcmp(part, ".") == 0 || strcmp(part, "..") == 0) continue;
    const size_t folder_length = strlen(resolved);
    text_append(resolved, PATH_MAX, "/%s", part);
    char target[PATH_MAX] = "";
    if (readlink(resolved, target, sizeof target - 1) < 0 || ++links > MAX_LINKS) continue;
    resolved[*target == '/' ? 0 : folder_length] = '\0';
    if (next) TEXT_APPEND(target, "/%s", next);
    TEXT_SET(rest, "%s", target);
    next = rest;
  }
}

static bool is_same_file(const struct stat *a, const struct stat *b) {
  return a->st_mode && b->st_mode && a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

/* Any number of outputs may go to /dev/null, even where standard output does. */
bool file_guard_is_stdout(const char *path) {
  struct stat ours;
  struct stat named;
  return strcmp(path, "-") == 0 || (fstat(STDOUT_FILENO, &ours) == 0 && stat(path, &named) == 0 &&
                                    !S_ISCHR(named.st_mode) && is_same_file(&ours, &named));
}

static output *find_output(const char *resolved, const struct stat *status) {
  for (int i = 0; i < output_count; i++) {
    output *known = &outputs[i];
    if (strcmp(known->resolved, resolved) == 0 || is_same_file(&known->status, status))
      return known;
  }
  return NULL;
}

static output *find_path(const char *path) {
  char resolved[PATH_MAX];
  struct stat status = {0};
  file_guard_resolve(path, resolved);
  stat(resolved, &status);
  return find_output(resolved, &status);
}

static bool starts_with(const char *path, const char *magic) {
  char start[32] = "";
  struct stat status;
  const int file =
      stat(path, &status) == 0 && S_ISREG(status.st_mode) ? open(path, O_RDONLY | O_CLOEXEC) : -1;
  if (file < 0) return false;
  const bool found =
      read(file, start, sizeof start - 1) > 0 && strncmp(start, magic, strlen(magic)) == 0;
  close(file);
  return found;
}

/* Whether `path` has a side file's name; `owner` is then that database's. */
static bool is_side_file(const char *path, char owner[static PATH_MAX]) {
  file_guard_resolve(path, owner);
  char *ending = strrchr(owner, '-');
  for (int i = 0; ending && i < COUNT_OF(side_files); i++) {
    if (strcmp(ending, side_files[i]) != 0) continue;
    *ending = '\0';
    return true;
  }
  return false;
}

static bool is_database(const char *path) { return starts_with(path, "SQLite format 3"); }

static bool is_part_of_a_database(const char *path) {
  char owner[PATH_MAX];
  return is_database(path) || (is_side_file(path, owner) && is_database(owner));
}

bool file_guard_add_output(const char *option, const char *path, diagnostic *error) {
  const bool is_dash = strcmp(path, "-") == 0;
  char resolved[PATH_MAX];
  struct stat status = {0};
  file_guard_resolve(is_dash ? "/dev/stdout" : path, resolved);
  if (is_dash ? fstat(STDOUT_FILENO, &status) : stat(path, &status)) status = (struct stat){0};
  if (!is_dash && S_ISCHR(status.st_mode)) return true;

  const output *earlier = find_output(resolved, &status);
  if (earlier) {
    return bad_input(error, "two outputs cannot both go to '%s'%s: %s and %s %s", path,
                     is_dash ? ", standard output" : "", earlier->shown, option, path);
  }
  if (is_part_of_a_database(resolved))
    return bad_input(error, "%s %s would replace the database that is there", option, path);
  if (starts_with(resolved, "\177ELF") || (starts_with(resolved, "#!") && !access(resolved, X_OK)))
    return bad_input(error, "%s %s would replace a program or library", option, path);

  output added = {.resolved = strdup(resolved), .status = status};
  if (asprintf(&added.shown, "%s %s", option, path) < 0) added.shown = NULL;
  output *place = added.resolved && added.shown ? ARRAY_PUSH(outputs, output_count) : NULL;
  if (place) {
    *place = added;
    return true;
  }
  free(added.resolved);
  free(added.shown);
  return out_of_memory(error);
}

void file_guard_allow_reading(const char *path) {
  output *updated = find_path(path);
  if (updated) updated->may_be_read = true;
}

bool file_guard_check_input(const char *path, diagnostic *error) {
  struct stat status;
  char owner[PATH_MAX];
  if (stat(path, &status) != 0 || !S_ISREG(status.st_mode)) return true;
  if (is_side_file(path, owner) && strcmp(owner, database) == 0)
    return bad_input(error, "the database %s would replace the input %s", database, path);
  const output *same = find_path(path);
  return !same || same->may_be_read ||
         bad_input(error, "%s would replace the input %s", same->shown, path);
}

bool file_guard_check_database(const char *path, diagnostic *error) {
  char owner[PATH_MAX];
  if (is_side_file(path, owner) && is_database(owner))
    return bad_input(error, "%s is a name that SQLite needs for the database %s", path, owner);
  file_guard_resolve(path, database);
  const output *same = find_path(database);
  for (int i = 0; !same && i < COUNT_OF(side_files); i++) {
    char side[PATH_MAX];
    TEXT_SET(side, "%s%s", database, side_files[i]);
    same = find_path(side);
  }
  return !same || bad_input(error, "%s would replace the database %s", same->shown, path);
}
