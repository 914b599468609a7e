/* Prints each hazard, and each suppression that matched, once on standard error. */
#ifndef HARNESS_RESULT_OUTPUT_WARNINGS_H
#define HARNESS_RESULT_OUTPUT_WARNINGS_H

#include "harness/base/json.h"
#include "harness/result/result.h"

/* A zeroed one has printed nothing. */
typedef struct {
  json_object *hazards, *suppressions; /* sets */
} warning_log;

void warn_of_hazard(warning_log *self, const char *message);
void warn_of_suppression(warning_log *self, const char *text);
void warn_of_row(warning_log *self, const result *row);
bool warned_of_suppression(const warning_log *self, const char *text);
void warning_log_free(warning_log *self);

/* The lines that a new log would print for the row. The caller frees them. NULL for none. */
char *warnings_text(const result *row);

#endif
