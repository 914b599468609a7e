/* What `bits` has found so far. Each line is printed at once, so that a run which is cut short
 * keeps it. */
#ifndef HARNESS_RUN_BITS_REPORT_H
#define HARNESS_RUN_BITS_REPORT_H

#include <stdio.h>

#include "harness/base/json.h"
#include "harness/result/result.h"

typedef struct {
  FILE *text;
  json_object *root;
  json_object *dot_products, *outputs, *failed, *not_run, *skipped; /* arrays in `root` */
  int64_t results;                                                  /* of dot products */
  int64_t differing_results;
} bits_report;

bits_report bits_report_open(FILE *text);
void bits_report_free(bits_report *self);

__attribute__((format(printf, 2, 3))) void bits_print(const bits_report *self, const char *format,
                                                      ...);

/* Lists what did not pass: under `failed` if it is a finding, and else under `not_run`. */
void bits_add_outcome(bits_report *self, const char *device, const char *what,
                      const result_outcome *outcome);
void bits_add_not_run(bits_report *self, const char *device, const char *what, const char *reason);
/* Lists a recording that the devices which were asked for have no use for. */
void bits_add_skipped(bits_report *self, const char *device, const char *what, const char *reason);

/* Prints the totals, and gives the verdict. */
exit_code bits_conclude(const bits_report *self);

/* `bytes` of a bit pattern, as "0x3c00". */
typedef struct {
  char text[20];
} bits_hex;
bits_hex bits_to_hex(uint64_t bits, int bytes);

#endif
