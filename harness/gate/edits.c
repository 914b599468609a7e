#include "harness/gate/edits.h"

#include <string.h>
#include <sys/stat.h>
#include <time.h>

#include "harness/base/git.h"
#include "harness/base/text.h"

bool edits_time_of(const char *path, edit_time *time) {
  struct stat status;
  if (stat(path, &status) != 0) return false;
  struct tm calendar;
  strftime(time->text, sizeof time->text, "%FT%T", gmtime_r(&status.st_mtim.tv_sec, &calendar));
  TEXT_APPEND(time->text, ".%03ld", status.st_mtim.tv_nsec / 1000000);
  return true;
}

typedef struct {
  const char *limit;
  edit_time last;
} search;

static void note_edit(const char *path, void *data) {
  search *state = data;
  edit_time time;
  if (!edits_time_of(path, &time) || strcmp(time.text, state->limit) > 0) return;
  if (strcmp(time.text, state->last.text) > 0) state->last = time;
}

edit_time edits_last_before(const store_run *run) {
  search state = {.limit = run->started_at};
  git_commit checkout;
  if (run->dirty && git_resolve("HEAD", &checkout) && store_same_text(run->commit, checkout.text)) {
    git_each_changed_file(note_edit, &state);
  }
  return state.last;
}
