/* An op: its axes, tensors, inputs and judge. Nothing outside this folder knows one by name. */
#ifndef HARNESS_CASES_OPS_OP_H
#define HARNESS_CASES_OPS_OP_H

#include <string.h>

#include "harness/cases/ops/verdict.h"
#include "harness/cases/tensor/safetensors.h"

/* Room for any op's problem struct. */
typedef struct {
  uint64_t words[512];
} op_problem;

#define OP_STORE_PROBLEM(problem, value)                                       \
  do {                                                                         \
    _Static_assert(sizeof(value) <= sizeof(op_problem), "enlarge op_problem"); \
    memcpy(problem, &(value), sizeof(value));                                  \
  } while (0)

/* A stream of draws for a random case. */
typedef struct {
  uint64_t seed, drawn;
} op_dice;

/* What one rank keeps of a KV cache. */
typedef struct {
  int64_t heads, bytes;
} op_kv_cache;

/* hr_op_definition.h gives plugins the same, through plugin_op.c. */
struct op {
  const char *name;
  const axis *const *axes;          /* ends with NULL */
  int tensor_count;                 /* a case may leave some absent */
  size_t state_bytes;               /* of a workload's `state`, which starts zeroed */
  const char *const *metadata_keys; /* what describe_file reads beside axes; NULL, or ends so */

  /* Gives every axis's default in place of the axis itself; NULL for a built-in op. */
  double (*default_of)(const test_case *self, int index);
  /* Given every axis, refuses a shape that cannot exist, naming the cause. */
  bool (*validate)(const test_case *self, diagnostic *error);
  /* Appends the axes that are marked `in_name`, after the dtype and batch. */
  void (*append_name)(const test_case *self, char *text, size_t size);
  /* Draws its own axes and head_dim from their whole domain, at sizes that simulate quickly. */
  void (*draw)(test_case *self, op_dice *dice);

  /* Sets the state, declares the tensors and counts the work, for `spec`. False: out of memory.
   */
  bool (*describe)(workload *self);
  /* Does the same from a replay file's shapes and metadata, and sets `spec`. */
  bool (*describe_file)(workload *self, const safetensors *file, diagnostic *error);
  /* Fills the allocated inputs. False: out of memory. */
  bool (*generate)(const workload *self);
  /* Then computes those that a forward pass makes; NULL where there are none. */
  bool (*forward)(const workload *self);
  /* Writes the problem struct that kernels get, with `views` by the tensors' indices. */
  void (*bind)(const workload *self, const hr_tensor *views, op_problem *problem);
  /* Compares the outputs with the float64 reference. False: out of memory. */
  bool (*judge)(const workload *self, const judge_request *request, verdict *answer);
  /* A described workload's value for one of `metadata_keys`. May be NULL. */
  double (*metadata_value)(const workload *self, int index);
  /* Whether the case asks for the same bits from every run. NULL where none does. */
  bool (*is_deterministic)(const test_case *self);
  /* NULL for an op with no KV cache. */
  op_kv_cache (*kv_cache)(const workload *self);
};

/* The axis's index, or -1. */
int op_find_axis(const op *self, const char *name);

/* Starts and describes a workload that has only its `spec`. False: out of memory. */
bool op_describe(workload *load);
/* Allocates a described workload, and makes all its inputs. False: out of memory. */
bool op_make_inputs(workload *load);

/* From `low` to `high`, both included. */
int64_t op_roll(op_dice *dice, int64_t low, int64_t high);
/* A length from `low` to `high`, often short or next to a multiple of a tile size. */
int64_t op_roll_length(op_dice *dice, int64_t low, int64_t high);

/* For `validate`: refuses a tensor of so many elements that byte offsets could overflow. */
bool op_check_size(const char *what, double elements, diagnostic *error);
/* For `validate`: refuses a count of heads that the axis `groups` does not divide. */
bool op_check_divides(const test_case *self, int groups, int heads, diagnostic *error);

#endif
