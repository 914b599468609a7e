/* What git knows of the caller's directory. Outside a checkout, or with no git, it knows nothing.
 */
#ifndef HARNESS_BASE_GIT_H
#define HARNESS_BASE_GIT_H

#include <stdbool.h>

typedef struct {
  char text[72];
} git_commit;

/* Runs git with these words, and returns what it printed, for the caller to free. Returns NULL if
 * git fails. */
char *git_output(const char *const *words);
#define GIT_OUTPUT(...) git_output((const char *const[]){__VA_ARGS__, NULL})

/* Whether the text is a commit's whole hash. `import --commit` takes any word. */
bool git_is_hash(const char *text);

/* The tracked files of the checkout at `folder` that differ from its commit: each is two letters, a
 * space, its path and a NUL, and an empty one ends them. As for git_output. */
char *git_changes(const char *folder);

/* The same, against another commit, and with only the paths. */
char *git_changes_since(const char *folder, const char *commit);

/* Resolves a branch, tag or short hash. */
bool git_resolve(const char *name, git_commit *commit);

/* Gives the first two parents and their count, even where a shallow clone lacks those commits. */
int git_parents(const char *commit, git_commit parents[2]);

/* Lists `commit` and then its ancestors, nearest first, and returns how many. */
int git_ancestors(const char *commit, git_commit *ancestors, int capacity);

/* The same, by first parents only. In a shallow clone, the last is the first commit it lacks. */
int git_first_parents(const char *commit, git_commit *ancestors, int capacity);

#endif
