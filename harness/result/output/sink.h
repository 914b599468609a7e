/* Takes a command's results in order, and writes its text, JSON and JUnit as they come. */
#ifndef HARNESS_RESULT_OUTPUT_SINK_H
#define HARNESS_RESULT_OUTPUT_SINK_H

#include <stdio.h>

#include "harness/base/json.h"
#include "harness/result/output/row_text.h"
#include "harness/result/output/warnings.h"

typedef enum {
  SINK_SUMMARY, /* failures and timed rows, and a table of the rest */
  SINK_EVERY_ROW,
  SINK_PLAN,
} sink_style;

typedef struct {
  sink_style style;
  plan_widths widths; /* for SINK_PLAN */
  FILE *text;
  const char *json_path; /* these two may be NULL */
  const char *junit_path;
  const char *name; /* of the JUnit suite */
  bool strict;      /* refusals are findings */
  /* If given, sees each row after its text is written. `file` is that of sink_set_file, or NULL. */
  void (*observe)(const result *row, const char *file, void *data);
  void *data;
  warning_log *warnings;  /* NULL prints none */
  const char *lines_path; /* of the spool that has the rows' lines, or NULL */
} sink_options;

typedef struct sink sink;

/* Creates the files now, so that a bad path is found before any work. NULL on failure. */
sink *sink_open(const sink_options *options, diagnostic *error);
void sink_add(sink *self, const result *row);
/* Says which file the rows that follow come from, in their JSON and JUnit. It must outlive them. */
void sink_set_file(sink *self, const char *path);
/* A verdict on that file and not on a kernel. It counts in the exit code and in JUnit. */
void sink_add_file_verdict(sink *self, const char *subject, const result_outcome *outcome);
/* The same for anything else that has no row. The caller prints it. */
void sink_add_verdict(sink *self, const char *subject, const char *name,
                      const result_outcome *outcome);
/* Adds a key beside "results", and takes the value. */
void sink_set_json(sink *self, const char *key, json_object *value);

/* Frees the sink and gives the command's exit code. Unless `complete`, the sink may be NULL, its
 * files are left as they were, and the code is that of `error`. */
exit_code sink_close(sink *self, bool complete, diagnostic *error);

#endif
