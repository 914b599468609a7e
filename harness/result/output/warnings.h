/* Prints each hazard, and each suppression that matched, on standard error once in a process. */
#ifndef HARNESS_RESULT_OUTPUT_WARNINGS_H
#define HARNESS_RESULT_OUTPUT_WARNINGS_H

#include "harness/result/result.h"

void warn_of_hazard(const char *message);
void warn_of_suppression(const char *text);
void warn_of_row(const result *row);
bool warned_of_suppression(const char *text);

/* The lines that warn_of_row would print if all were new. The caller frees them. NULL for none. */
char *warnings_text(const result *row);

#endif
