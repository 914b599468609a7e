/* How one dimension of a tensor is shared out among tensor-parallel ranks. */
#ifndef HARNESS_CASES_SHARD_DIMENSION_H
#define HARNESS_CASES_SHARD_DIMENSION_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "kernels/api/hr_tensor_spec.h"

/* outer x parallel x inner elements, of which only the middle factor is shared out. */
typedef struct {
  int64_t outer, parallel, inner;
  hr_sharding mode;
} dimension_segment;

enum { DIMENSION_MAX_SEGMENTS = 8 };

/* Segments end to end, each sharded by itself. */
typedef struct {
  int count;
  dimension_segment segments[DIMENSION_MAX_SEGMENTS];
} dimension;

typedef struct {
  int rank, ranks;
} shard;

dimension dimension_plain(int64_t size, hr_sharding mode);
dimension dimension_composite(int64_t outer, int64_t parallel, int64_t inner, hr_sharding mode);
/* Returns false, changing nothing, where there would be too many segments. */
bool dimension_concatenate(dimension *self, const dimension *next);

/* How many of `units` each rank gets; 0 where the ranks cannot share them. */
int64_t shard_units(int64_t units, hr_sharding mode, int ranks);

bool dimension_can_shard(const dimension *self, int ranks);

/* The rest need a dimension that can be sharded. One rank gives the global size. */
int64_t dimension_size(const dimension *self, int ranks);
int64_t dimension_to_global(const dimension *self, shard part, int64_t local);
/* -1 where this rank does not hold the element. */
int64_t dimension_to_local(const dimension *self, shard part, int64_t global);

/* Copy one rank's elements out of a global row, and into one. */
void dimension_slice(const dimension *self, shard part, size_t element_bytes, const void *global,
                     void *local);
void dimension_place(const dimension *self, shard part, size_t element_bytes, const void *local,
                     void *global);

#endif
