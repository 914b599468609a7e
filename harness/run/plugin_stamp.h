/* Tells when a plugin has been rebuilt. The loader keeps a path's first version for the life of a
 * process, while a new worker gets the latest, and a verdict on one says nothing of the other. */
#ifndef HARNESS_RUN_PLUGIN_STAMP_H
#define HARNESS_RUN_PLUGIN_STAMP_H

#include <stdint.h>

#include "harness/base/diagnostic.h"

/* Call it before loading the file. It refuses one that differs from `*stamp`, unless that is 0, or
 * from what this process has loaded from that path. Otherwise it sets `*stamp`. */
bool plugin_stamp_check(const char *path, uint64_t *stamp, diagnostic *error);

#endif
