/* A library and the command that it starts as a worker are two files, and may be of different
 * releases. Their packets would then mean different things. */
#ifndef HARNESS_RUN_WORKERS_IDENTITY_H
#define HARNESS_RUN_WORKERS_IDENTITY_H

#include "harness/base/diagnostic.h"

extern const char *const version_line[]; /* the file VERSION */

typedef struct {
  char text[128];
} identity;

identity identity_of_this_build(void);

/* Asks `program identify` whether it is of this release. */
bool identity_check(const char *program, diagnostic *error);
/* That command's side. */
bool identity_serve(diagnostic *error);

#endif
