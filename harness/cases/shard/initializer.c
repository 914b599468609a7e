#include "harness/cases/shard/initializer.h"

#include <threads.h>

/* Benchmarks need billions of 16-bit normals, and a table is many times quicker than a logarithm.
 */
static float normals[INITIALIZER_NORMALS];
static once_flag normals_made = ONCE_FLAG_INIT;

static void make_normals(void) {
  for (int i = 0; i < INITIALIZER_NORMALS; i += 2) {
    normals[i] = random_normal(0, (uint64_t)i);
    normals[i + 1] = -normals[i];
  }
}

double initializer_normal(const initializer *self, int choice) {
  call_once(&normals_made, make_normals);
  return self->centre + self->spread * normals[choice];
}

double initializer_value(const initializer *self, int64_t index) {
  switch (self->kind) {
    case INITIALIZE_NORMAL: return initializer_normal(self, initializer_normal_choice(self, index));
    case INITIALIZE_UNIFORM:
      return self->centre + self->spread * (2 * random_uniform(self->seed, index) - 1);
    case INITIALIZE_MAMBA_A: return -self->spread * (double)(index + 1);
    case INITIALIZE_MAMBA_DT:
      return log(expm1(0.001 * pow(100, random_uniform(self->seed, index))));
    case INITIALIZE_ALIBI: return exp2(-self->spread * (double)(index + 1));
  }
  return NAN;
}

void initializer_fill(const initializer *self, const dimension *columns, shard part, int64_t row,
                      double *local) {
  const int64_t first = row * dimension_size(columns, 1);
  const int64_t count = dimension_size(columns, part.ranks);
  for (int64_t i = 0; i < count; i++) {
    local[i] = initializer_value(self, first + dimension_to_global(columns, part, i));
  }
}
