#include "harness/base/git.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "harness/base/text.h"

char *git_output(const char *const *words) {
  char command[4096] = "git --no-optional-locks 2>/dev/null";
  for (; *words; words++) {
    if (strlen(*words) > 300) return NULL; /* quoted, it might not fit */
    text_append_shell_word(command, sizeof command, *words);
  }
  FILE *output = popen(command, "re");
  if (!output) return NULL;
  char *text = NULL;
  size_t bytes = 0;
  FILE *copy = open_memstream(&text, &bytes);
  for (int byte; copy && (byte = getc(output)) != EOF;) putc(byte, copy);
  const bool copied = copy && fclose(copy) == 0;
  if (pclose(output) == 0 && copied) return text;
  free(text);
  return NULL;
}

bool git_is_hash(const char *text) {
  return text && strlen(text) >= 40 && !text[strspn(text, "0123456789abcdef")];
}

/* Takes a commit from each line of `text`, and frees it. */
static int take_commits(char *text, git_commit *commits, int capacity) {
  int count = 0;
  for (char *rest = text, *line; count < capacity && (line = strsep(&rest, "\n")) && *line;) {
    TEXT_SET(commits[count].text, "%s", line);
    count++;
  }
  free(text);
  return count;
}

bool git_resolve(const char *name, git_commit *commit) {
  char revision[512];
  TEXT_SET(revision, "%s^{commit}", name);
  return take_commits(GIT_OUTPUT("rev-parse", "--verify", "--quiet", "--end-of-options", revision),
                      commit, 1);
}

char *git_changes(const char *folder) {
  return GIT_OUTPUT("-C", folder, "status", "--porcelain", "-z", "--no-renames",
                    "--untracked-files=no", "--ignore-submodules=untracked");
}

char *git_changes_since(const char *folder, const char *commit) {
  return GIT_OUTPUT("-C", folder, "diff", "--name-only", "-z", "--no-renames",
                    "--ignore-submodules=untracked", commit, "--");
}

int git_parents(const char *commit, git_commit parents[2]) {
  char *text = GIT_OUTPUT("cat-file", "commit", "--end-of-options", commit);
  int count = 0;
  for (char *rest = text, *line; count < 2 && (line = strsep(&rest, "\n")) && *line;) {
    count += sscanf(line, "parent%*[ ]%71s", parents[count].text) == 1;
  }
  free(text);
  return count;
}

static int list_commits(const char *order, const char *commit, git_commit *commits, int capacity) {
  char limit[32];
  TEXT_SET(limit, "--max-count=%d", capacity);
  return take_commits(GIT_OUTPUT("rev-list", order, limit, "--end-of-options", commit, "--"),
                      commits, capacity);
}

int git_ancestors(const char *commit, git_commit *ancestors, int capacity) {
  return list_commits("--date-order", commit, ancestors, capacity);
}

int git_first_parents(const char *commit, git_commit *ancestors, int capacity) {
  int count = list_commits("--first-parent", commit, ancestors, capacity);
  git_commit parents[2];
  if (count && count < capacity && git_parents(ancestors[count - 1].text, parents)) {
    ancestors[count++] = parents[0];
  }
  return count;
}
