/* Settings read as values of one op's axes. */
#ifndef HARNESS_CASES_SUITE_SELECTION_H
#define HARNESS_CASES_SUITE_SELECTION_H

#include "harness/cases/ops/op_table.h"
#include "harness/cases/suite/suite.h"

typedef struct {
  int count; /* 0: the axis is not set */
  double *values;
} value_list;

/* Start from {.table = ..., .op = ...}. */
typedef struct {
  const op_table *table;
  const op *op;
  value_list axes[CASE_MAX_AXES];
  bool narrows; /* it only filters cases, so it may name a choice that only other ops have */
  bool foreign; /* a setting named another op, or an axis that this one lacks */
} selection;

/* A bit for each op of a table. */
typedef unsigned op_set;

/* `origin` is the suite's path, for messages; a setting without a line is an argument. */
bool selection_ops(const op_table *table, const setting *names, const char *origin, op_set *ops,
                   diagnostic *error);
/* Refuses a setting that none of `ops` has. */
bool selection_check_names(const op_table *table, const setting_group *group, op_set ops,
                           const char *origin, diagnostic *error);

/* Sets one axis's values, in place of any that it had. */
bool selection_set(selection *self, const setting *from, const char *origin, diagnostic *error);
bool selection_set_all(selection *self, const setting_group *from, const char *origin,
                       diagnostic *error);

/* Equal for values that axis_same takes for the same. */
uint64_t selection_value_bits(const axis *of, double value);

/* The two calls after this one need a selection that has been sorted. */
void selection_sort(selection *self);
bool selection_allows(const selection *self, int index, double value);
bool selection_matches(const selection *self, const test_case *spec);
void selection_free(selection *self);

#endif
