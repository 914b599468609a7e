/* The tile shapes for which an attention kernel is compiled, and how a plan picks one. The tables
 * are written by the `attention_shapes` build rule. */
#ifndef KERNELS_COMMON_SHAPES_H
#define KERNELS_COMMON_SHAPES_H

#include "kernels/common/images.h"
#include "kernels/common/occupancy.h"

typedef struct {
  const char *name; /* of its module, and of its variant */
  int head_dim, v_dim;
  int rows, keys; /* of a tile; decode takes its rows from the problem */
  int warps;
  int slices; /* warps that share rows and divide the channels */
  int q_in_registers;
  int stages;
  int from_rows;       /* a default only for sequences with at least this many queries */
  bool needs_cp_async; /* plain loads would pass through more registers than it has to spare */
  bool is_default;     /* else only tuning can pick it */
} tile_shape;

typedef struct {
  const char *model, *variant;
} tuned_shape;

typedef struct {
  const image_set *images;
  const tile_shape *shapes; /* by size, then by preference; ends with a zeroed row */
  const tuned_shape *tuned; /* ends likewise */
} shape_set;

typedef struct {
  const char *variant; /* the one shape to consider, or NULL */
  int head_dim, v_dim;
  int rows;
  /* The least shared memory with which a shape can run `problem`. */
  int (*shared_bytes)(const tile_shape *shape, const void *problem);
  const void *problem;
} shape_request;

/* Picks among the shapes of the smallest size that holds the request: the one tuned for this model
 * of device, else the first default that keeps eight warps on a multiprocessor, else the first that
 * fits. If the build left that size out, a larger one serves, up to the next power of two. */
hr_status shape_choose(const shape_set *set, const shape_request *request, const hr_limits *limits,
                       const tile_shape **shape, const hr_image **image, hr_reason *reason);

#endif
