#include "harness/gate/branches.h"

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
    "CI_DEFAULT_BRANCH",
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
      .text =
          GIT_OUTPUT("for-each-ref", "--format=%(refname) %(objectname) %(symref)", LOCAL, REMOTE)};
  for (char *rest = list->text, *line; (line = strsep(&rest, "\n")) && *line;) {
    const char *ref = strsep(&line, " ");
    const char *commit = strsep(&line, " ");
    /* CI services fetch a pull request's trial merge to a ref such as pull/7/merge. */
    if (!line || fnmatch(REMOTE "*/*/merge", ref, 0) == 0) continue;
    branch *added = ARRAY_APPEND(list->items, list->count, error);
    if (!added) return false;
    *added = (branch){ref, name_in(ref), commit, line, starts_with(ref, REMOTE)};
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

/* The branch that got the repository's first commit; with no remote, an only branch is that. */
static const char *first_made(const branch_list *list) {
  if (list->count == 1 && !list->items[0].is_remote) return list->items[0].name;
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
  if (!found) found = remote_head(list);
  if (!found) found = configured(list);
  if (!found) found = existing(list, "main");
  if (!found) found = existing(list, "master");
  if (!found) found = first_made(list);
  if (!found) found = existing(list, "trunk");
  return found ? found : existing(list, "develop");
}

bool branches_end_at(const branch_list *list, const char *commit) {
  for (int i = 0; i < list->count; i++) {
    if (strcmp(list->items[i].commit, commit) == 0) return true;
  }
  return false;
}
