/* What the caller's checkout holds: a commit, and the changes made to its tracked files. */
#ifndef HARNESS_BASE_CHECKOUT_H
#define HARNESS_BASE_CHECKOUT_H

#include "harness/base/git.h"

/* `edits` has a line for each changed file, sorted by path: a hash of what it holds, a space, and
 * its path from the top of the checkout. Submodules' files are among them. */
enum { CHECKOUT_PATH_OFFSET = 17 };

typedef struct {
  git_commit commit;
  bool dirty;
  char *edits; /* NULL if it is clean, or git could not list them; the owner frees it */
} checkout;

/* False outside a checkout. */
bool checkout_read(checkout *state);

/* What the checkout would be with the same files, had it stayed at `commit`. False if git cannot
 * tell. */
bool checkout_read_since(const char *commit, checkout *state);

/* The way from the current folder to the top of the checkout, such as "../"; the caller frees it.
 */
char *checkout_top(void);

#endif
