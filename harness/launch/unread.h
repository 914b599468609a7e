/* What a launch file says that Headroom would not act on. */
#ifndef HARNESS_LAUNCH_UNREAD_H
#define HARNESS_LAUNCH_UNREAD_H

#include "harness/launch/launch_file.h"

/* Fills in `not_understood`, for a file that has been interpreted. False if `cluster` is malformed.
 */
bool unread_find(launch_file *file, diagnostic *error);

#endif
