#include "harness/history/gate/select/branches.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "harness/base/array.h"
#include "harness/base/git.h"
#include "harness/base/text.h"

#define LOCAL "refs/heads/"
#define REMOTE "refs/remotes/"

/* Where CI services name the branch that a pull request is to be merged into. */
static const char *const target_variables[] = {
    "GITHUB_BASE_REF",
    "CI_MERGE_REQUEST_TARGET_BRANCH_NAME",
    "CHANGE_TARGET",
    "BUILDKITE_PULL_REQUEST_BASE_BRANCH",
    "SYSTEM_PULLREQUEST_TARGETBRANCH",
    "BITBUCKET_PR_DESTINATION_BRANCH",
};

static bool starts_with(const char *text, const char *start) {
  return strncmp(text, start, strlen(start)) == 0;
}

static const char *name_in(const char *ref) {
  if (starts_with(ref, LOCAL)) return ref + strlen(LOCAL);
  const char *slash = starts_with(ref, REMOTE) ? strchr(ref + strlen(REMOTE), '/') : NULL;
  return slash ? slash + 1 : ref;
}

bool branches_read(branch_list *list, diagnostic *error) {
  *list = (branch_list){
      .text = GIT_OUTPUT("for-each-ref", "--format=%(refname) %(objectname) %(symref) %(upstream)",
                         LOCAL, REMOTE)};
  for (char *rest = list->text, *line; (line = strsep(&rest, "\n")) && *line;) {
    const char *ref = strsep(&line, " ");
    const char *commit = strsep(&line, " ");
    const char *target = strsep(&line, " ");
    /* CI services fetch a pull request's trial merge to a ref such as pull/7/merge. */
    if (!line || fnmatch(REMOTE "*/*/merge", ref, 0) == 0) continue;
    branch *added = ARRAY_APPEND(list->items, list->count, error);
    if (!added) return false;
    *added = (branch){ref, name_in(ref), commit, target, line, starts_with(ref, REMOTE)};
  }
  return true;
}

void branches_free(branch_list *list) {
  free(list->items);
  free(list->text);
}

bool branch_is_called(const branch *item, const char *name) {
  return strcmp(item->name, name_in(name)) == 0 ||
         (item->is_remote && strcmp(item->ref + strlen(REMOTE), name) == 0);
}

static bool is_of_project(const char *ref) {
  return starts_with(ref, REMOTE "origin/") || starts_with(ref, REMOTE "upstream/");
}

bool branches_in_request(void) {
  for (int i = 0; i < COUNT_OF(target_variables); i++) {
    const char *target = getenv(target_variables[i]);
    if (target && *target) return true;
  }
  return false;
}

bool branch_is_copy_of(const branch_list *list, const branch *item, const char *name) {
  if (!branch_is_called(item, name)) return false;
  bool project_has_it = false;
  for (const branch *other = list->items; other < list->items + list->count; other++) {
    project_has_it |= is_of_project(other->ref) && branch_is_called(other, name);
  }
  if (!project_has_it || is_of_project(item->ref)) return true;
  /* A job may check a fork's branch out under its own name. */
  if (item->is_remote || branches_in_request()) return false;
  return !starts_with(item->upstream, REMOTE) || is_of_project(item->upstream);
}

static const char *existing(const branch_list *list, const char *name) {
  for (int i = 0; name && i < list->count; i++) {
    if (branch_is_called(&list->items[i], name)) return list->items[i].name;
  }
  return NULL;
}

static const char *remote_head(const branch_list *list) {
  const char *found = NULL;
  for (const branch *item = list->items; item < list->items + list->count; item++) {
    if (*item->target && (!found || starts_with(item->ref, REMOTE "origin/"))) found = item->target;
  }
  return existing(list, found);
}

static const char *configured(const branch_list *list) {
  char *name = GIT_OUTPUT("config", "init.defaultBranch");
  if (name) name[strcspn(name, "\n")] = '\0';
  const char *found = existing(list, name);
  free(name);
  return found;
}

static bool was_copied(const branch *item) {
  char *log = GIT_OUTPUT("log", "--walk-reflogs", "--format=%gs", item->ref, "--");
  const char *oldest = "";
  for (char *rest = log, *line; (line = strsep(&rest, "\n")) && *line;) oldest = line;
  static const char *const ways[] = {"fetch", "pull", "initial pull", "clone", "branch:", "reset"};
  bool copied = false;
  for (int i = 0; i < COUNT_OF(ways); i++) copied |= starts_with(oldest, ways[i]);
  free(log);
  return copied;
}

/* The branch that got the repository's first commit. An only branch is that, if it was made here.
 */
static const char *first_made(const branch_list *list) {
  if (list->count == 1 && !list->items[0].is_remote) {
    return was_copied(list->items) ? NULL : list->items[0].name;
  }
  char *log = GIT_OUTPUT("log", "--walk-reflogs", "--branches", "--format=%gD",
                         "--grep-reflog=^commit (initial)");
  const char *found = NULL;
  for (char *rest = log, *line; (line = strsep(&rest, "\n")) && *line;) {
    char *date = strstr(line, "@{");
    if (date) *date = '\0';
    found = existing(list, line); /* the oldest comes last */
  }
  free(log);
  return found;
}

const char *branches_default(const branch_list *list) {
  const char *found = NULL;
  for (int i = 0; !found && i < COUNT_OF(target_variables); i++) {
    found = existing(list, getenv(target_variables[i]));
  }
  if (!found) found = existing(list, getenv("CI_DEFAULT_BRANCH"));
  if (!found) found = remote_head(list);
  if (!found) found = configured(list);
  if (!found) found = existing(list, "main");
  if (!found) found = existing(list, "master");
  if (!found) found = first_made(list);
  if (!found) found = existing(list, "trunk");
  return found ? found : existing(list, "develop");
}

static bool variable_matches(const char *name, const char *pattern) {
  const char *value = getenv(name);
  return value && fnmatch(pattern, value, 0) == 0;
}

bool branches_is_trial_merge(const char *commit, const git_commit parents[2]) {
  if ((variable_matches("GITHUB_REF", "refs/pull/*/merge") &&
       variable_matches("GITHUB_SHA", commit)) ||
      (variable_matches("CI_MERGE_REQUEST_EVENT_TYPE", "merge*") &&
       variable_matches("CI_COMMIT_SHA", commit))) {
    return true;
  }
  char usual[200];
  TEXT_SET(usual, "Merge %s into %s\n", parents[1].text, parents[0].text);
  char *subject = GIT_OUTPUT("log", "-1", "--format=%s", commit, "--");
  char *refs = GIT_OUTPUT("for-each-ref", "--points-at", commit, "refs/**/merge", "refs/**/train");
  const bool is_trial = (subject && strcmp(subject, usual) == 0) ||
                        (refs && (strstr(refs, "/pull/") || strstr(refs, "/merge-requests/") ||
                                  strstr(refs, "/pull-requests/") || strstr(refs, "/pr/")));
  free(subject);
  free(refs);
  return is_trial;
}
