/* One result, for people. */
#ifndef HARNESS_RESULT_OUTPUT_ROW_TEXT_H
#define HARNESS_RESULT_OUTPUT_ROW_TEXT_H

#include <stdio.h>

#include "harness/result/result.h"

/* With its reason and reproducer where it did not pass, and its speed where that was measured. */
void row_print(const result *row, FILE *out);

/* The longest names that a table will hold. */
typedef struct {
  int device, kernel;
} plan_widths;

/* As a line of `plan`'s table; with `first`, under its case's name and the column headings. */
void row_print_planned(const result *row, bool first, plan_widths widths, FILE *out);

#endif
