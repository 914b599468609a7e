/* When the checkout's uncommitted changes were made, as their files' times show. */
#ifndef HARNESS_GATE_EDITS_H
#define HARNESS_GATE_EDITS_H

#include <stdbool.h>

#include "harness/store/history.h"

/* In the form of a run's `started_at`, so that strcmp orders the two. */
typedef struct {
  char text[40];
} edit_time;

/* False if the file is gone. */
bool edits_time_of(const char *path, edit_time *time);

/* The last change that `run` took in; "" unless it ran uncommitted work on the checkout's commit.
 */
edit_time edits_last_before(const store_run *run);

#endif
