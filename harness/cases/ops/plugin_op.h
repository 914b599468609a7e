/* Makes a plugin's op one of a table's. Adding the same op again does nothing. */
#ifndef HARNESS_CASES_OPS_PLUGIN_OP_H
#define HARNESS_CASES_OPS_PLUGIN_OP_H

#include "harness/cases/ops/op_table.h"
#include "kernels/api/hr_op.h"
#include "kernels/api/hr_op_definition.h"

typedef struct {
  op base; /* first, so that a case's op leads here */
  hr_op_definition api;
  const void *origin; /* the plugin's own struct */
  bool adapted;       /* that is an hr_op */
  axis own_axes[HR_MAX_OWN_AXES];
  axis patterns_axis;
  const axis *axes[FIRST_OP_AXIS + HR_MAX_OWN_AXES + 1];
} plugin_op;

/* The table points into this, so it must not move. Start from a zeroed one. */
typedef struct {
  int count;
  plugin_op items[OP_MAX_OPS];
} plugin_op_list;

bool plugin_op_add_definition(plugin_op_list *list, op_table *table, const hr_op_definition *api,
                              diagnostic *error);
/* The same for the simpler hr_op, through an adapter. */
bool plugin_op_add(plugin_op_list *list, op_table *table, const hr_op *api, diagnostic *error);
/* For a built-in op that is written as a plugin's would be. `self` must not move. */
bool plugin_op_set_up(plugin_op *self, const hr_op_definition *api, diagnostic *error);

#endif
