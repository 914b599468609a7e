/* The ops that can be named. Each registry has its own, with those of its plugins. */
#ifndef HARNESS_CASES_OPS_OP_TABLE_H
#define HARNESS_CASES_OPS_OP_TABLE_H

#include "harness/cases/ops/op.h"

enum { OP_MAX_OPS = 32 };

/* Start from a copy of builtin_ops. */
typedef struct {
  const op *items[OP_MAX_OPS + 1]; /* ends with NULL */
} op_table;

extern const op_table builtin_ops;

bool op_table_add(op_table *self, const op *added, diagnostic *error);
const op *op_table_find(const op_table *self, const char *name, diagnostic *error);
/* The place of an op that is in the table. */
int op_table_index(const op_table *self, const op *member);

#endif
