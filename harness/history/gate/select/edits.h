/* Holds runs against the checkout as it is now. */
#ifndef HARNESS_HISTORY_GATE_SELECT_EDITS_H
#define HARNESS_HISTORY_GATE_SELECT_EDITS_H

#include <limits.h>

#include "harness/base/checkout.h"
#include "harness/history/store/history.h"

typedef struct {
  checkout state;
  store_run as_run; /* what a run made now would record; no commit outside a checkout */
  /* The commit has no run, and its files were run before it was made. Then `as_run` describes them
   * as that run did. */
  bool was_committed;
  char last_edit[40]; /* in the form of a run's `started_at`, so that strcmp orders the two */
  char last_edited[PATH_MAX]; /* that file */
} workspace;

/* Reads the checkout. The gate's own files, `inputs`, some of which may be NULL, are no part of the
 * code, so it takes changes to them out of the checkout's edits and each run's. */
void edits_read(workspace *here, store_catalog *catalog, const char *const *inputs, int count);
void edits_free(workspace *here);

/* Whether the run says what its checkout held. Imported files and earlier releases may not. */
bool edits_are_recorded(const store_run *run);

/* For a run that does not, the files' times have to do. */
bool edits_came_after(const workspace *here, const store_run *run);

/* Names a file that two runs of one commit recorded differently; "" if there is none. */
void edits_name_difference(const store_run *left, const store_run *right, char *path, size_t size);

/* Whether a run of the checkout's commit had other files than it has now. If so, names one. */
bool edits_differ(const workspace *here, const store_run *run, char *path, size_t size);

#endif
