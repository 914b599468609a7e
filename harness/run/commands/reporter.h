/* Where a command's rows go if it stores them only on request: text, --json, --junit, and one run
 * in the database that --db names. */
#ifndef HARNESS_RUN_COMMANDS_REPORTER_H
#define HARNESS_RUN_COMMANDS_REPORTER_H

#include "harness/history/store/store.h"
#include "harness/result/output/sink.h"

typedef struct {
  sink_options sink;   /* the command sets its style and name */
  const char *db_path; /* NULL stores nothing */
  const char *label;
  const char *command; /* what the stored run says that it was made by */
} destination;

/* `suite` names the JUnit suite, and may be empty. */
sink *destination_open_sink(const destination *self, const char *suite, sink_style style,
                            diagnostic *error);

typedef struct {
  destination to;
  sink *out;
  store *db; /* NULL without --db */
  const char *suite;
  const char *file;
  int64_t row_count;
  result *kept; /* for the database */
  int kept_count;
  bool lost_row;
} reporter;

/* Opens the files and the database, so that a bad path is found before any work. `suite` names
 * the run and the JUnit suite. Start from a zeroed one, which needs reporter_close even after a
 * failure.
 */
bool reporter_open(reporter *self, const destination *to, const char *suite, sink_style style,
                   diagnostic *error);
/* Says which file the rows that follow come from. It becomes part of their stored key, since other
 * inputs of the same shape are another case. */
void reporter_set_file(reporter *self, const char *path);
void reporter_add(reporter *self, const result *row);
/* For a verdict that the other outputs give in a form of their own. */
void reporter_store_only(reporter *self, const result *row);
/* Gives the command's exit code. Unless `complete`, nothing is stored or replaced, and the code is
 * that of `error`. */
exit_code reporter_close(reporter *self, bool complete, diagnostic *error);

#endif
