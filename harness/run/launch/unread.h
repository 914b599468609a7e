/* What a launch file says that Headroom would not act on. */
#ifndef HARNESS_RUN_LAUNCH_UNREAD_H
#define HARNESS_RUN_LAUNCH_UNREAD_H

#include "harness/run/launch/launch_file.h"

/* Fills in `not_understood`, for a file that has been interpreted. False if `cluster` is malformed.
 */
bool unread_find(launch_file *file, diagnostic *error);

#endif
