/* One call of a built-in op from Python. It is read as a replay file whose tensors stay where they
 * are, so an op's own declarations check it and bind it, and nothing here knows an op by name.
 *
 * A request is JSON: "__metadata__" as in a replay file, and "tensors", each with its "dtype",
 * "shape", "strides", device "address", and the "host" address of a dense copy where C must read
 * it, as it must all indices that are not marked "unread".
 * A reply is JSON too. One that failed has "message", and in "error" the kind of exception. */
#ifndef HARNESS_RUN_LIBRARY_PYTHON_OPERATORS_CALL_H
#define HARNESS_RUN_LIBRARY_PYTHON_OPERATORS_CALL_H

#include "harness/cases/ops/case_file.h"

typedef struct {
  json_object *request, *reply;
  safetensors file;       /* borrows its names and data */
  hr_tensor *views;       /* on the device, one for each of the file's entries */
  workload load;          /* described, but not allocated */
  const char *error_kind; /* NULL: "value" for bad input, and else "runtime" */
} op_call;

typedef bool op_call_task(op_call *call, diagnostic *error);

/* Reads and checks a request, and then runs `task`, if any. Returns the reply, for hr_py_op_free,
 * or NULL where there is no memory. */
char *op_call_serve(const char *request, op_call_task *task);

/* A member of the request; 0 if it is absent. */
uint64_t op_call_integer(json_object *object, const char *key);
/* The problem that kernels get, over the tensors' device addresses. */
bool op_call_bind(op_call *self, op_problem *problem, diagnostic *error);

/* What Python calls. */
char *hr_py_op_check(const char *request);
/* Plans for the request's "device" with the preferred kernel. On a GPU the launches are queued on
 * "stream". For a simulated device they are the reply's "launches". Nothing is done while the
 * reply's "workspace_bytes" is more than the request's. */
char *hr_py_op_launch(const char *request);
/* Holds the outputs among the tensors to the float64 reference, unless that takes more than
 * "reference_flops". */
char *hr_py_op_judge(const char *request);
void hr_py_op_free(char *reply);

#endif
