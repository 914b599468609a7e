/* Whether one rank's weights and cache fit a card. A figure that cannot be known is NAN. */
#ifndef HARNESS_CASES_MODEL_FIT_H
#define HARNESS_CASES_MODEL_FIT_H

#include "harness/cases/model/load.h"

typedef enum { FIT_UNKNOWN, FIT_YES, FIT_NO } fit_answer;

enum { FIT_MAX_TP = 1024, FIT_UNLIMITED = INT32_MAX };

/* In bytes on one rank. */
typedef struct {
  bool splits;        /* whether `tp` can share out the heads */
  double known_bytes; /* of the cache and state of the layers that have an op */
  double cache_bytes; /* the same, if that is all the layers */
  double weight_bytes;
} model_needs;

typedef struct {
  fit_answer answer;
  double left_bytes; /* negative if it does not fit */
  /* Each with the rest of the load as it is; 0 if there is none. */
  double longest_context, largest_batch, smallest_tp;
} model_fit;

/* `weights` is the whole model's, and `memory` one card's. Either may be NAN. */
model_needs model_needs_of(const model *self, model_load load, double weights);
model_fit model_fit_of(const model *self, model_load load, double weights, double memory);

#endif
