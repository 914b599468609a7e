/* Keeps a command's outputs from replacing its inputs, a database or one another, by any path or
 * link. The command declares its outputs first; file_read then checks every file that it reads. */
#ifndef HARNESS_BASE_FILE_GUARD_H
#define HARNESS_BASE_FILE_GUARD_H

#include <limits.h>

#include "harness/base/diagnostic.h"

/* Where a path leads once links, `.` and `..` are followed, whether or not the file exists. */
void file_guard_resolve(const char *path, char resolved[static PATH_MAX]);

/* Whether writing there is writing to standard output: "-", /dev/stdout and the like. */
bool file_guard_is_stdout(const char *path);

/* Refuses a database, a program or an earlier output. `option` is how messages name its origin. */
bool file_guard_add_output(const char *option, const char *path, diagnostic *error);
/* For an output that is updated: lets it be read from now on. */
void file_guard_allow_reading(const char *path);

/* These two refuse a file that an output would replace. A database need not exist yet. */
bool file_guard_check_input(const char *path, diagnostic *error);
bool file_guard_check_database(const char *path, diagnostic *error);

#endif
