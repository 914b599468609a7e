/* The commits that a head may be compared with: those of the default branch, from the point where
 * the head left it. A pull request's own commits are not among them, since they may hold the very
 * regression that is sought. */
#ifndef HARNESS_HISTORY_GATE_SELECT_MAINLINE_H
#define HARNESS_HISTORY_GATE_SELECT_MAINLINE_H

#include "harness/base/diagnostic.h"
#include "harness/base/git.h"

enum { MAINLINE_MAX_COMMITS = 5000 };

typedef struct {
  int count;           /* 0 if git does not know the head */
  git_commit *commits; /* the head, and then the others, nearest first; the owner frees it */
  char branch[256];    /* the default branch, if the head is on another */
  char doubt[400];     /* if set, why these are only the head's own first parents */
} mainline;

/* A NULL `default_branch` is looked for. */
bool mainline_find(const char *head, const char *default_branch, mainline *line, diagnostic *error);

#endif
