#include "harness/history/gate/select/edits.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>

#include "harness/base/file.h"
#include "harness/base/text.h"
#include "harness/history/store/wholes.h"

static size_t line_length(const char *line) {
  const size_t length = strcspn(line, "\n");
  return length + (line[length] == '\n');
}

static void path_of(const char *top, const char *line, char *path, size_t size) {
  const int length = (int)strcspn(line, "\n") - CHECKOUT_PATH_OFFSET;
  *path = '\0';
  if (length > 0) text_append(path, size, "%s%.*s", top, length, line + CHECKOUT_PATH_OFFSET);
}

typedef struct {
  const char *top;
  const char *const *paths;
  int count;
} input_list;

static bool is_input(const input_list *inputs, const char *line) {
  char path[PATH_MAX];
  path_of(inputs->top, line, path, sizeof path);
  for (int i = 0; i < inputs->count; i++) {
    if (inputs->paths[i] && file_is_same(path, inputs->paths[i])) return true;
  }
  return false;
}

static void drop_inputs(const input_list *inputs, store_run *run) {
  if (!run->edits) return;
  char *end = (char *)run->edits;
  for (const char *line = run->edits; *line;) {
    const size_t length = line_length(line);
    if (!is_input(inputs, line)) end = (char *)memmove(end, line, length) + length;
    line += length;
  }
  *end = '\0';
  run->dirty = *run->edits;
}

/* A file that is moved into place keeps its time of writing, and only its status time shows it. */
static void note_time(workspace *here, const char *path) {
  struct stat status;
  if (lstat(path, &status) != 0) return;
  const struct timespec times[] = {status.st_mtim, status.st_ctim};
  for (int i = 0; i < COUNT_OF(times); i++) {
    char text[sizeof here->last_edit];
    struct tm calendar;
    strftime(text, sizeof text, "%FT%T", gmtime_r(&times[i].tv_sec, &calendar));
    TEXT_APPEND(text, ".%03ld", times[i].tv_nsec / 1000000);
    if (strcmp(text, here->last_edit) <= 0) continue;
    TEXT_SET(here->last_edit, "%s", text);
    TEXT_SET(here->last_edited, "%s", path);
  }
}

/* An empty commit, or a revert, asks for a run of its own. */
static bool only_repeats(const char *commit) {
  char *is_ancestor = GIT_OUTPUT("merge-base", "--is-ancestor", commit, "HEAD");
  char *is_same = is_ancestor ? GIT_OUTPUT("diff-tree", "--quiet", "-r", commit, "HEAD") : NULL;
  const bool repeats = is_same;
  free(is_ancestor);
  free(is_same);
  return repeats;
}

static bool drop_inputs_at(const input_list *inputs, store_catalog *catalog, const char *commit) {
  bool has_run = false;
  for (int i = 0; i < catalog->run_count; i++) {
    store_run *run = &catalog->runs[i].about;
    if (!store_same_text(run->commit, commit)) continue;
    drop_inputs(inputs, run);
    has_run = true;
  }
  return has_run;
}

/* Committing or rewording changes no file, so the latest run may still be of what is here. */
static void look_before_commit(workspace *here, store_catalog *catalog, const input_list *inputs) {
  const store_run *latest = &catalog->runs[catalog->run_count - 1].about;
  checkout then;
  if (!git_is_hash(latest->commit) || !checkout_read_since(latest->commit, &then)) return;
  store_run as_run = {.commit = latest->commit, .dirty = then.dirty, .edits = then.edits};
  drop_inputs(inputs, &as_run);
  drop_inputs_at(inputs, catalog, latest->commit);
  here->was_committed = store_same_checkout(latest, &as_run) &&
                        (latest->dirty ? latest->edits != NULL : !only_repeats(latest->commit));
  if (here->was_committed) {
    free(here->state.edits);
    here->state = then;
    here->as_run = as_run;
  } else {
    free(then.edits);
  }
}

void edits_read(workspace *here, store_catalog *catalog, const char *const *inputs, int count) {
  *here = (workspace){0};
  if (!checkout_read(&here->state)) return;
  here->as_run = (store_run){
      .commit = here->state.commit.text, .dirty = here->state.dirty, .edits = here->state.edits};
  char *top = checkout_top();
  const input_list list = {top ? top : "", inputs, count};
  drop_inputs(&list, &here->as_run);
  if (!drop_inputs_at(&list, catalog, here->as_run.commit) && catalog->run_count) {
    look_before_commit(here, catalog, &list);
  }
  store_find_wholes(catalog);
  for (const char *line = here->as_run.edits; line && *line; line += line_length(line)) {
    char path[PATH_MAX];
    path_of(list.top, line, path, sizeof path);
    note_time(here, path);
  }
  free(top);
}

void edits_free(workspace *here) { free(here->state.edits); }

bool edits_are_recorded(const store_run *run) {
  return run->edits || (!run->dirty && strcmp(run->source, "run") == 0);
}

bool edits_came_after(const workspace *here, const store_run *run) {
  return !edits_are_recorded(run) && store_same_text(run->commit, here->as_run.commit) &&
         strcmp(here->last_edit, run->started_at) > 0;
}

/* Both lists are sorted, so at the first lines that differ, the lesser path is one that changed. */
void edits_name_difference(const store_run *left, const store_run *right, char *path, size_t size) {
  const char *a = left->edits ? left->edits : "";
  const char *b = right->edits ? right->edits : "";
  while (*a && strncmp(a, b, line_length(a)) == 0) {
    b += line_length(a);
    a += line_length(a);
  }
  char other[PATH_MAX];
  path_of("", a, path, size);
  path_of("", b, other, sizeof other);
  if (*path && (!*other || strcmp(path, other) <= 0)) return;
  *path = '\0';
  text_append(path, size, "%s", other);
}

bool edits_differ(const workspace *here, const store_run *run, char *path, size_t size) {
  const store_run *now = &here->as_run;
  *path = '\0';
  if (!store_same_text(run->commit, now->commit) || (now->dirty && !now->edits)) return false;
  if (edits_came_after(here, run)) {
    text_append(path, size, "%s", here->last_edited);
  } else if (edits_are_recorded(run) || (!run->dirty && !*here->last_edit)) {
    edits_name_difference(run, now, path, size);
  }
  return *path;
}
