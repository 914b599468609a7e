#include "harness/cases/model/fit.h"

#include <math.h>

#include "harness/cases/shard/dimension.h"
#include "kernels/api/hr_sparse_attention.h"

enum { STATE_ELEMENT_BYTES = 4, INDEX_ELEMENT_BYTES = 2 };

static double per_rank(double heads, hr_sharding mode, double tp) {
  return (double)shard_units((int64_t)heads, mode, (int)tp);
}

/* One layer's, for one sequence on one rank. */
static double layer_bytes(const model *self, const layer_shape *layer, model_load load) {
  if (layer_is_recurrent(layer)) {
    return per_rank(layer->heads, HR_SHARD_SPLIT, load.tp) * layer->head_dim * layer->v_dim *
           STATE_ELEMENT_BYTES;
  }
  const double element_bytes = load.format == CACHE_8_BIT ? 1 : 2;
  const double tokens = layer->cross ? self->source_tokens ?: load.length
                                     : fmin(load.length, layer->window + layer->chunk ?: INFINITY);
  if (layer->kind == LAYER_ATTENTION) {
    return tokens * per_rank(layer->groups, HR_SHARD_GROUPS, load.tp) *
           (layer->head_dim + layer->v_dim) * element_bytes;
  }
  /* Every rank holds the whole latent. */
  const bool packed = load.format == CACHE_PACKED && layer->kind == LAYER_SPARSE_MLA;
  return tokens * (packed ? HR_PACKED_BYTES : layer->latent_dim * element_bytes);
}

model_needs model_needs_of(const model *self, model_load load, double weights) {
  model_needs needs = {.splits = true, .weight_bytes = ceil(weights / load.tp)};
  bool whole = true;
  for (const model_layers *each = self->layers; each < self->layers + self->count; each++) {
    whole &= each->shape.kind != LAYER_OTHER;
    if (each->shape.kind == LAYER_OTHER) continue;
    needs.splits &= per_rank(each->shape.heads, HR_SHARD_SPLIT, load.tp) > 0 &&
                    per_rank(each->shape.groups, HR_SHARD_GROUPS, load.tp) > 0;
    needs.known_bytes += load.batch * (each->cached_count * layer_bytes(self, &each->shape, load) +
                                       each->index_elements * load.length * INDEX_ELEMENT_BYTES);
  }
  if (!needs.splits || !self->counted) needs.known_bytes = NAN;
  needs.cache_bytes = whole ? needs.known_bytes : NAN;
  return needs;
}

typedef struct {
  const model *model;
  double weights, memory;
} question;

/* False too where a figure is NAN. */
static bool fits(const question *self, model_load load) {
  const model_needs needs = model_needs_of(self->model, load, self->weights);
  return needs.weight_bytes + needs.cache_bytes <= self->memory;
}

/* The largest value of a member of `load` that fits. */
static double largest(const question *self, model_load *load, double *member) {
  const double given = *member;
  double low = 0;
  for (double high = FIT_UNLIMITED; low < high;) {
    *member = ceil((low + high) / 2);
    if (fits(self, *load)) {
      low = *member;
    } else {
      high = *member - 1;
    }
  }
  *member = given;
  return low;
}

static double smallest_tp(const question *self, model_load load) {
  for (int tp = 1; tp <= FIT_MAX_TP; tp++) {
    load.tp = tp;
    if (fits(self, load)) return tp;
  }
  return 0;
}

model_fit model_fit_of(const model *self, model_load load, double weights, double memory) {
  const question asked = {self, weights, memory};
  const model_needs needs = model_needs_of(self, load, weights);
  const bool understood = json_object_object_length(self->not_understood) == 0;
  model_fit fit = {FIT_UNKNOWN, NAN, NAN, NAN, NAN};
  /* What is known may be too much already. An unknown key could make the cache smaller. */
  const double at_least =
      fmax(needs.weight_bytes, 0) + (understood ? fmax(needs.known_bytes, 0) : 0);
  if (at_least > memory) fit.answer = FIT_NO;
  const model_needs unsplit = model_needs_of(self, (model_load){.tp = 1}, weights);
  if (!understood || isnan(memory + weights + unsplit.cache_bytes)) return fit;
  fit.smallest_tp = smallest_tp(&asked, load);
  if (!needs.splits) return fit;
  fit.left_bytes = memory - needs.weight_bytes - needs.cache_bytes;
  fit.answer = fit.left_bytes >= 0 ? FIT_YES : FIT_NO;
  fit.longest_context = largest(&asked, &load, &load.length);
  fit.largest_batch = largest(&asked, &load, &load.batch);
  return fit;
}
