/* An op that a plugin adds, with all that a built-in op has. A plugin lists such ops in
 * `const hr_op_definition *const headroom_op_definitions[]`, which ends with NULL.
 *
 * For each case the harness calls `describe`, `generate` and `forward`, runs the kernels, and calls
 * `reference`. With `tp` ranks it also describes one rank's part, whose sharded axes are smaller,
 * and the kernels get that. Everything else sees only the whole. */
#ifndef HR_OP_DEFINITION_H
#define HR_OP_DEFINITION_H

#include <stddef.h>

#include "hr_status.h"
#include "hr_tensor_spec.h"

enum { HR_MAX_OWN_AXES = 12, HR_MAX_PROBLEM_BYTES = 4096 };

typedef enum { HR_AXIS_INTEGER, HR_AXIS_REAL, HR_AXIS_BOOLEAN, HR_AXIS_CHOICE } hr_axis_kind;

/* Names of ops, axes, choices and patterns are up to 23 lower-case letters, digits and _. */
typedef struct {
  const char *name;
  hr_axis_kind kind;
  double fallback;            /* the default; results are known by it, so never change it */
  double min, max;            /* of a number */
  const char *const *choices; /* ends with NULL */
  hr_sharding sharding;       /* of a count of heads. An op with none refuses `tp`. */
} hr_axis_spec;

typedef struct {
  size_t size;
  hr_dtype dtype;
  int64_t batch;
  int64_t head_dim;
  int32_t ranks;                /* `tp` */
  int32_t pattern;              /* `inputs`, as an index into the op's `patterns` */
  double axes[HR_MAX_OWN_AXES]; /* the op's own; a choice is its index, and a boolean 0 or 1 */
} hr_case;

/* Seeded draws, each from `low` to `high` with both included. */
typedef struct hr_dice hr_dice;
struct hr_dice {
  size_t size;
  int64_t (*roll)(hr_dice *self, int64_t low, int64_t high);
  /* Often short, or next to a multiple of a tile size. */
  int64_t (*roll_length)(hr_dice *self, int64_t low, int64_t high);
};

/* A replay file. */
typedef struct hr_file hr_file;
struct hr_file {
  size_t size;
  /* A dense tensor in host memory that lasts for the case, or an absent one. When Python
   * plans a call, only integer tensors have `data`. */
  hr_tensor (*tensor)(const hr_file *self, const char *name);
};

typedef struct hr_op_definition hr_op_definition;
typedef struct hr_workload hr_workload;

/* One case's tensors. It lasts for one call, and its `spec` and `state` for the whole case.
 * The functions that are not for that call may be NULL. */
struct hr_workload {
  size_t size;
  const hr_op_definition *op;
  const hr_case *spec;
  void *state; /* the op's own `state_bytes`, zeroed at first */

  /* `describe` sets these, and makes the calls up to `allocate`. */
  double flops;       /* useful work */
  double bytes;       /* if left 0, each input and each output once */
  int64_t unit_count; /* see `unit_of` */
  /* Call it through hr_declare. */
  void (*declare)(hr_workload *self, const hr_tensor_spec *specs, int count, size_t spec_size);
  /* Declares the i32 [batch + 1] cumulative lengths of sequences that lie end to end, and returns
   * them, or NULL. With `ragged` they vary, and a batch of four or more has an empty one. */
  const int32_t *(*declare_sequences)(hr_workload *self, int tensor, const char *name,
                                      int64_t longest);
  /* Zeroed memory that lasts for the case, or NULL. */
  void *(*allocate)(hr_workload *self, size_t bytes);

  /* For `generate` and `forward`. Elements go by their row-major indices, and are rounded as they
   * are stored. Values follow from the `seed` axis alone. What is not an input is left alone. */
  void (*fill_normal)(const hr_workload *self, int tensor, double mean, double deviation);
  void (*fill_uniform)(const hr_workload *self, int tensor, double low, double high);
  void (*write)(const hr_workload *self, int tensor, int64_t first, int64_t count,
                const double *values);
  /* In (0, 1): the stream of numbers that belongs to a tensor, at `index`. */
  double (*random)(const hr_workload *self, int tensor, int64_t index);

  /* For those and `reference`. A tensor that is updated in place gives its input. Anything outside
   * the inputs gives NaN, which leaves the case unchecked. */
  void (*read)(const hr_workload *self, int tensor, int64_t first, int64_t count, double *values);
  /* The largest error of storing a number: relative, and absolute where it underflows. */
  double (*rounding_unit)(hr_dtype dtype);
  double (*underflow_unit)(hr_dtype dtype);

  /* For `reference`: gives one row of an output, and how large the L2 norm of its error may be. A
   * row is one run along the innermost axis. */
  void (*expect)(const hr_workload *self, int tensor, int64_t row, const double *values,
                 double tolerance);

  /* For `describe`: the file that is being replayed, or NULL. */
  const hr_file *file;
  /* `describe` may set the float64 FLOPs of `reference` over all the units, which decide how much
   * of a large case is judged. If left 0, they are taken to be 25 times `flops`. */
  double reference_flops;
};

/* Declares one tensor, or up to eight that one projection makes. With layout=fused or `tp` those
 * share a buffer's rows, so they need one dtype and role, and heads on an inner axis. Names,
 * contents and live rows must last for the case. A mistake refuses the case, once `describe` has
 * returned. */
static inline void hr_declare(hr_workload *load, const hr_tensor_spec *specs, int count) {
  load->declare(load, specs, count, sizeof *specs);
}

/* What the op's kernels get, unless it has a `bind`. Any stride but the innermost may be anything.
 */
typedef struct {
  size_t size;
  const hr_case *spec;
  const hr_tensor *tensors; /* by index; one that was not declared is absent */
  const void *state;
} hr_problem;

struct hr_op_definition {
  size_t size;
  const char *name;
  hr_axis_spec axes[HR_MAX_OWN_AXES]; /* a NULL name ends the list */
  const char *const *patterns; /* the values of `inputs`, the default first, then NULL; optional */
  bool ragged;                 /* it takes ragged=true */
  int32_t tensor_count;        /* indices are below this */
  size_t state_bytes;
  const void *data; /* the op's own */

  /* A pure function of the case. A refusal means that no such case can exist. */
  hr_status (*describe)(hr_workload *load, hr_reason *reason);
  /* Fills the inputs. It and the others return false only for lack of memory. */
  bool (*generate)(const hr_workload *load);
  /* Writes the tensors that are HR_TENSOR_FROM_FORWARD; needed only with those. */
  bool (*forward)(const hr_workload *load);
  /* Optional: writes a problem struct of the op's own, of up to HR_MAX_PROBLEM_BYTES. */
  void (*bind)(const hr_workload *load, const hr_tensor *tensors, void *problem);

  /* A unit is the rows that the reference computes together, such as all of one sequence and head
   * in a recurrence. This gives an output row's unit, from 0 and below `unit_count`. */
  int64_t (*unit_of)(const hr_workload *load, int tensor, int64_t row);
  /* Calls `expect` once for each row of the unit. A large case asks for only some units. */
  bool (*reference)(const hr_workload *load, int64_t unit);

  /* The rest are optional. In their `spec`, an own axis that is not known yet is NaN. */

  /* `reference` may be called on several threads at once. Otherwise all calls come from one. */
  bool concurrent_reference;
  /* The default of the own axis with this index, from the common axes and the own ones before it,
   * or NaN for its `fallback`. Results are known by it, so never change it. */
  double (*derive)(const hr_case *spec, int32_t axis);
  /* For --random: sets `head_dim` and own axes, at sizes that simulate quickly. Those left NaN take
   * their defaults. What the user has fixed arrives set, and overrules a draw. */
  void (*draw)(hr_case *spec, hr_dice *dice);
  /* Sets `dtype`, `batch`, `head_dim` and own axes from a replay file's tensors. What the metadata
   * gives arrives set, and a file in which the two disagree is refused. */
  hr_status (*read_axes)(hr_case *spec, const hr_file *file, hr_reason *reason);
  /* Says where an output's row is, for a failure's message: "sequence 2, token 7, head 1". */
  void (*name_row)(const hr_workload *load, int tensor, int64_t row, char *text, size_t size);
};

#endif
