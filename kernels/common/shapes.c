#include "kernels/common/shapes.h"

enum { SMALLEST_SIZE = 64, WARPS_TO_HIDE_LATENCY = 8 };

static bool holds(const tile_shape *shape, const shape_request *request) {
  return shape->head_dim >= request->head_dim && shape->v_dim >= request->v_dim;
}

static bool is_tuned(const shape_set *set, const tile_shape *shape, const hr_limits *limits) {
  for (const tuned_shape *row = set->tuned; row->model; row++) {
    if (strcmp(row->model, limits->name) == 0 && strcmp(row->variant, shape->name) == 0)
      return true;
  }
  return false;
}

typedef enum { NOT_OFFERED, TOO_LARGE, FITS, FILLS, PICKED } merit;

static merit merit_of(const shape_set *set, const tile_shape *shape, const shape_request *request,
                      const hr_limits *limits) {
  const bool picked =
      request->variant ? strcmp(request->variant, shape->name) == 0 : is_tuned(set, shape, limits);
  const bool offered = !request->variant && shape->is_default && request->rows >= shape->from_rows;
  if (!(picked || offered) || (shape->needs_cp_async && !limits->cp_async)) return NOT_OFFERED;
  const int bytes = request->shared_bytes(shape, request->problem);
  if (bytes > limits->shared_per_block) return TOO_LARGE;
  if (picked) return PICKED;
  const int blocks = (WARPS_TO_HIDE_LATENCY + shape->warps - 1) / shape->warps;
  return bytes <= occupancy_shared_budget(limits, blocks) ? FILLS : FITS;
}

static hr_status choose_in_size(const shape_set *set, int size, const shape_request *request,
                                const hr_limits *limits, const tile_shape **chosen,
                                const hr_image **image, hr_reason *reason) {
  merit best = NOT_OFFERED;
  int least_need = INT32_MAX;
  for (const tile_shape *shape = set->shapes; shape->name; shape++) {
    const merit own = shape->head_dim == size ? merit_of(set, shape, request, limits) : NOT_OFFERED;
    if (own == TOO_LARGE) {
      const int bytes = request->shared_bytes(shape, request->problem);
      least_need = bytes < least_need ? bytes : least_need;
    }
    if (own > best) {
      best = own;
      *chosen = shape;
    }
  }
  if (best == NOT_OFFERED) {
    return hr_refuse(reason, HR_UNSUPPORTED, "this variant is not for size %d on this device",
                     size);
  }
  if (best == TOO_LARGE) {
    return hr_refuse(reason, HR_UNSUPPORTED, "needs %d bytes of shared memory; the limit is %d",
                     least_need, limits->shared_per_block);
  }
  return image_find(set->images, (*chosen)->name, limits, image, reason);
}

hr_status shape_choose(const shape_set *set, const shape_request *request, const hr_limits *limits,
                       const tile_shape **shape, const hr_image **image, hr_reason *reason) {
  const tile_shape *smallest = set->shapes;
  while (smallest[1].name && !holds(smallest, request)) smallest++;
  if (!holds(smallest, request)) {
    return hr_refuse(reason, HR_UNSUPPORTED,
                     "head_dim %d with v_dim %d is past the limit of %d with %d", request->head_dim,
                     request->v_dim, smallest->head_dim, smallest->v_dim);
  }
  const hr_status status =
      choose_in_size(set, smallest->head_dim, request, limits, shape, image, reason);
  if (status != HR_NOT_BUILT) return status;
  int ceiling = SMALLEST_SIZE;
  while (ceiling < smallest->head_dim) ceiling *= 2;
  hr_reason ignored;
  for (const tile_shape *larger = smallest; larger->name && larger->head_dim <= ceiling; larger++) {
    if (choose_in_size(set, larger->head_dim, request, limits, shape, image, &ignored) == HR_OK) {
      return HR_OK;
    }
  }
  return status;
}
