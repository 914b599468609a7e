/* Makes a plugin's op one of all_ops. Adding the same op again does nothing. */
#ifndef HARNESS_OPS_PLUGIN_OP_H
#define HARNESS_OPS_PLUGIN_OP_H

#include "harness/base/diagnostic.h"
#include "kernels/api/hr_op.h"
#include "kernels/api/hr_op_definition.h"

bool plugin_op_add_definition(const hr_op_definition *api, diagnostic *error);
/* The same for the simpler hr_op, through an adapter. */
bool plugin_op_add(const hr_op *api, diagnostic *error);

#endif
