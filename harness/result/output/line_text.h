/* A row's `lines`, as a table for people. */
#ifndef HARNESS_RESULT_OUTPUT_LINE_TEXT_H
#define HARNESS_RESULT_OUTPUT_LINE_TEXT_H

#include <stdio.h>

#include "harness/base/json.h"

/* Of many lines, it shows the worst by each measure, and the sum of the others. */
void lines_print(json_object *lines, FILE *out);

#endif
