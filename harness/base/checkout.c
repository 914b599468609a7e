#include "harness/base/checkout.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "harness/base/array.h"
#include "harness/base/hash.h"
#include "harness/base/text.h"

typedef struct {
  const char *top;
  int count;
  char **lines;
} listing;

static uint64_t hash_text(uint64_t hash, const char *text) {
  return text ? hash_bytes(hash, text, strlen(text)) : hash;
}

static uint64_t hash_contents(uint64_t hash, const char *path) {
  char chunk[1 << 16];
  FILE *file = fopen(path, "rbe");
  if (!file) return hash;
  while (!feof(file) && !ferror(file)) {
    hash = hash_bytes(hash, chunk, fread(chunk, 1, sizeof chunk, file));
  }
  fclose(file);
  return hash;
}

static uint64_t hash_entry(const char *path, const struct stat *status) {
  const uint64_t kind = status->st_mode & (S_IFMT | S_IXUSR);
  if (S_ISREG(status->st_mode)) return hash_contents(kind, path);
  char target[PATH_MAX] = "";
  if (readlink(path, target, sizeof target - 1) > 0) return hash_text(kind, target);
  char *commit = S_ISDIR(status->st_mode) ? GIT_OUTPUT("-C", path, "rev-parse", "HEAD") : NULL;
  const uint64_t hash = hash_text(kind, commit);
  free(commit);
  return hash;
}

static bool add_line(listing *list, uint64_t hash, const char *name) {
  char *line = NULL;
  if (asprintf(&line, "%016" PRIx64 " %s", hash_text(hash, name), name) < 0) return false;
  for (char *at = line; (at = strchr(at, '\n'));) *at = '?';
  char **added = ARRAY_PUSH(list->lines, list->count);
  if (added) *added = line;
  if (!added) free(line);
  return added;
}

/* `folder` is "" for the top, else a submodule's path with a slash at its end. `since` is a commit,
 * or NULL for the folder's own. */
static bool list_folder(listing *list, const char *folder, const char *since) {
  char path[PATH_MAX];
  TEXT_SET(path, "./%s%s", list->top, folder);
  char *changes = since ? git_changes_since(path, since) : git_changes(path);
  bool ok = changes;
  for (const char *entry = changes; ok && *entry; entry += strlen(entry) + 1) {
    char name[PATH_MAX];
    struct stat status = {0}; /* as it stays for a file that is gone */
    TEXT_SET(name, "%s%s", folder, since ? entry : entry + 3);
    TEXT_SET(path, "./%s%s", list->top, name);
    lstat(path, &status);
    ok = add_line(list, hash_entry(path, &status), name);
    TEXT_APPEND(path, "/.git");
    TEXT_APPEND(name, "/");
    if (ok && S_ISDIR(status.st_mode) && access(path, F_OK) == 0)
      ok = list_folder(list, name, NULL);
  }
  free(changes);
  return ok;
}

static int by_path(const void *a, const void *b) {
  return strcmp(*(char *const *)a + CHECKOUT_PATH_OFFSET, *(char *const *)b + CHECKOUT_PATH_OFFSET);
}

static char *join_lines(const listing *list) {
  char *text = NULL;
  size_t bytes = 0;
  FILE *out = open_memstream(&text, &bytes);
  if (!out) return NULL;
  qsort(list->lines, list->count, sizeof *list->lines, by_path);
  for (int i = 0; i < list->count; i++) fprintf(out, "%s\n", list->lines[i]);
  fclose(out);
  return text;
}

char *checkout_top(void) {
  char *top = GIT_OUTPUT("rev-parse", "--show-cdup");
  if (top) top[strcspn(top, "\n")] = '\0';
  return top;
}

static bool read_edits(checkout *state, const char *since) {
  char *top = checkout_top();
  listing list = {.top = top};
  const bool listed = top && list_folder(&list, "", since);
  state->dirty = !listed || list.count;
  if (listed && list.count) state->edits = join_lines(&list);
  for (int i = 0; i < list.count; i++) free(list.lines[i]);
  free(list.lines);
  free(top);
  return listed;
}

bool checkout_read(checkout *state) {
  *state = (checkout){0};
  if (!git_resolve("HEAD", &state->commit)) return false;
  read_edits(state, NULL);
  return true;
}

bool checkout_read_since(const char *commit, checkout *state) {
  *state = (checkout){0};
  return git_resolve(commit, &state->commit) && read_edits(state, state->commit.text) &&
         (state->edits || !state->dirty);
}
