/* The ratios as text and as JSON. docs/speed-targets.md shows both. */
#ifndef HARNESS_RUN_RATIOS_OUTPUT_H
#define HARNESS_RUN_RATIOS_OUTPUT_H

#include <stdio.h>

#include "harness/run/ratios/table.h"

void ratios_print(const ratio_report *report, FILE *out);
json_object *ratios_to_json(const ratio_report *report);

#endif
