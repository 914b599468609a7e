/* The axes of many results as one table of small numbers, so that they are quick to compare. */
#ifndef HARNESS_HISTORY_GATE_AXES_H
#define HARNESS_HISTORY_GATE_AXES_H

#include "harness/base/json.h"
#include "harness/result/result.h"

/* A case's own axes follow these three. Any past the limit are left out. */
enum { AXES_OP, AXES_KERNEL, AXES_DEVICE, AXES_LIMIT = 64 };

typedef struct {
  int axis;
  const char *text;
  double number; /* NaN if it is none */
} axis_value;

typedef struct {
  int values[AXES_LIMIT]; /* into the table's, from 1; 0 where the result lacks that axis */
  uint64_t in_key;        /* a bit for each axis that is off its default */
} axes_row;

typedef struct {
  int axis_count;
  char names[AXES_LIMIT][48];
  int value_count;
  axis_value *values;
  json_object *index; /* from "axis=value" to its number */
} axes_table;

/* The table starts zeroed. The axes come from the result's `case`, and its key's `a=b` words. */
bool axes_add(axes_table *table, const result *row, axes_row *out, diagnostic *error);
void axes_free(axes_table *table);

static inline const axis_value *axes_value(const axes_table *table, int number) {
  return &table->values[number - 1];
}

#endif
