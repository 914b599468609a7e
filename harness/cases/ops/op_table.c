#include "harness/cases/ops/op_table.h"

#include <stdlib.h>

#include "harness/base/text.h"
#include "harness/cases/ops/delta/delta.h"
#include "harness/cases/ops/plugin_op.h"

extern const op prefill_op, decode_op, mla_decode_op, ssd_scan_op, ssm_step_op;
extern const op sparse_mla_op;
extern const op prefill_backward_op, ssd_backward_op;

/* These are written as a plugin's ops are. */
static plugin_op delta_scan_op, delta_step_op;

__attribute__((constructor)) static void set_up_defined_ops(void) {
  diagnostic unused; /* a mistake in a definition stops every test */
  if (!plugin_op_set_up(&delta_scan_op, &delta_scan_definition, &unused) ||
      !plugin_op_set_up(&delta_step_op, &delta_step_definition, &unused)) {
    abort();
  }
}
extern const op paged_prefill_op;

const op_table builtin_ops = {{
    &prefill_op,
    &decode_op,
    &mla_decode_op,
    &ssd_scan_op,
    &ssm_step_op,
    &prefill_backward_op,
    &ssd_backward_op,
    &delta_scan_op.base,
    &delta_step_op.base,
    &sparse_mla_op,
    &paged_prefill_op,
    NULL,
}};

const op *op_table_find(const op_table *self, const char *name, diagnostic *error) {
  const char *names[COUNT_OF(self->items)] = {0};
  for (int i = 0; self->items[i]; i++) names[i] = self->items[i]->name;
  const int found = text_find(names, name);
  if (found >= 0) return self->items[found];
  diagnostic_set(error, EXIT_BAD_INPUT, "op: unknown value '%.100s'", name);
  text_append_suggestion(error->text, sizeof error->text, names, name);
  return NULL;
}

bool op_table_add(op_table *self, const op *added, diagnostic *error) {
  int count = 0;
  for (; self->items[count]; count++) {
    if (strcmp(self->items[count]->name, added->name) == 0)
      return bad_input(error, "its name is taken");
  }
  if (count == OP_MAX_OPS) return bad_input(error, "there can be only %d ops", OP_MAX_OPS);
  self->items[count] = added;
  return true;
}

int op_table_index(const op_table *self, const op *member) {
  int index = 0;
  while (self->items[index] != member) index++;
  return index;
}
