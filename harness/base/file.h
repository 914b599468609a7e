/* Whole files in and out, with errors that name them. */
#ifndef HARNESS_BASE_FILE_H
#define HARNESS_BASE_FILE_H

#include <stdio.h>

#include "harness/base/diagnostic.h"

typedef struct {
  char *data; /* followed by a NUL; the caller frees it */
  size_t bytes;
} file_contents;

/* Refuses a file of more than `limit` bytes, and one that the command's outputs would replace. */
bool file_read(const char *path, size_t limit, file_contents *contents, diagnostic *error);

/* The same, less a UTF-8 byte order mark. */
bool file_read_text(const char *path, size_t limit, file_contents *contents, diagnostic *error);

/* Whether two names lead to one existing file. */
bool file_is_same(const char *a, const char *b);

/* Makes a folder and any that are missing above it. */
bool file_make_folder(const char *path, diagnostic *error);

/* A file that replaces `path` only once it is whole. "-" is standard output. */
typedef struct {
  FILE *stream;
  const char *path;
  char *temporary;
  char *target; /* where `path` leads; the temporary file is renamed to it */
} file_output;

bool file_create(const char *path, file_output *output, diagnostic *error);
bool file_commit(file_output *output, diagnostic *error);
/* Leaves `path` as it was. Does nothing after file_commit, or to a zeroed struct. */
void file_discard(file_output *output);

#endif
