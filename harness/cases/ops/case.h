/* A case: an op, and a value for each of its axes. */
#ifndef HARNESS_CASES_OPS_CASE_H
#define HARNESS_CASES_OPS_CASE_H

#include "harness/base/json.h"
#include "harness/cases/shard/dimension.h"

typedef struct op op;

enum { CASE_MAX_AXES = 25 };

typedef struct {
  const op *op;
  uint32_t given;               /* a bit for each axis that was set */
  double values[CASE_MAX_AXES]; /* a choice is its index; a boolean is 0 or 1 */
} test_case;

typedef enum { AXIS_INTEGER, AXIS_REAL, AXIS_BOOLEAN, AXIS_CHOICE } axis_kind;

/* Keys leave out axes at their defaults, so a released default must never change. */
typedef struct {
  const char *name;
  axis_kind kind;
  double fallback;                         /* the default, unless `derive` gives it */
  double (*derive)(const test_case *self); /* from earlier axes */
  double min, max;
  const char *const *choices;
  hr_sharding sharding; /* of a count of heads */
  bool in_name;         /* the op's own part of the name shows it */
} axis;

/* Every op's table of axes starts with COMMON_AXES. */
enum { DTYPE, BATCH, RAGGED, TP, INPUTS, LAYOUT, SEED, HEAD_DIM, FIRST_OP_AXIS };
extern const axis dtype_axis, batch_axis, ragged_axis, tp_axis, inputs_axis, layout_axis, seed_axis,
    head_dim_axis;
#define COMMON_AXES \
  &dtype_axis, &batch_axis, &ragged_axis, &tp_axis, &inputs_axis, &layout_axis, &seed_axis

enum { INPUTS_NORMAL, INPUTS_EDGES, INPUTS_SWEEP, INPUTS_FLAT, INPUTS_COUNT };
enum {
  LAYOUT_PACKED,
  LAYOUT_PADDED,
  LAYOUT_HEAD_MAJOR,
  LAYOUT_FUSED,
  LAYOUT_SPREAD,
  LAYOUT_SPREAD_FAR
};

static inline int64_t case_get(const test_case *self, int index) {
  return (int64_t)self->values[index];
}

static inline bool case_is_given(const test_case *self, int index) {
  return self->given >> index & 1;
}

static inline void case_set(test_case *self, int index, double value) {
  self->values[index] = value;
  self->given |= 1U << index;
}

bool axis_parse(const axis *self, const char *text, double *value, diagnostic *error);
double case_default(const test_case *self, int index);

/* Reals are alike when kernels, which take them as float32, cannot tell them apart. */
bool axis_same(const axis *self, double a, double b);

void case_fill_defaults(test_case *self);
/* Fills in the defaults, and refuses a shape that cannot exist. */
bool case_complete(test_case *self, diagnostic *error);

/* The identity: `op=...` and each axis that is off its default, by name. Valid as arguments. */
void case_key(const test_case *self, char *text, size_t size);
/* For people; as unique as the key. */
void case_name(const test_case *self, char *text, size_t size);
json_object *case_to_json(const test_case *self);

/* One rank's part of the case. On false, the message lists the sizes of `tp` that work. */
bool case_shard(const test_case *self, test_case *local, diagnostic *why);

#endif
