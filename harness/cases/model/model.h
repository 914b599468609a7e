/* The sequence-mixing layers that a Hugging Face config.json describes. docs/models.md lists the
 * keys that they are read from. */
#ifndef HARNESS_CASES_MODEL_MODEL_H
#define HARNESS_CASES_MODEL_MODEL_H

#include "harness/base/json.h"

typedef enum {
  LAYER_NONE,
  LAYER_ATTENTION,
  LAYER_MLA,
  LAYER_SPARSE_MLA,
  LAYER_MAMBA2,
  LAYER_DELTA,
  LAYER_OTHER, /* no op covers it */
} layer_kind;

/* Sizes are whole numbers; 0 means that the layer has no such thing. */
typedef struct {
  layer_kind kind;
  double heads;
  double groups;          /* KV heads, Mamba's groups, or the delta rule's key heads */
  double head_dim, v_dim; /* of MLA, the expanded form's; Mamba's v_dim is its state_dim */
  double latent_dim, latent_v_dim;
  double window, chunk, topk;
  double softcap;
  double scale; /* 0: the usual one */
  bool sinks, alibi, channel_gate;
  bool unmasked;  /* as in an encoder */
  bool cross;     /* it attends to the encoder's output */
  char what[128]; /* of LAYER_OTHER */
} layer_shape;

/* The layers of one shape. */
typedef struct {
  layer_shape shape;
  int count;
  int cached_count;      /* those with a cache of their own */
  double index_elements; /* that their indexers keep for each token, in all */
} model_layers;

enum { MODEL_MAX_SHAPES = 256 };

typedef struct {
  bool bf16;
  bool counted;         /* false if the config does not say how many layers there are */
  double context;       /* the most tokens that it was made for; 0 if not given */
  double source_tokens; /* the length of the encoder's output; 0 if not given */
  int count;
  model_layers layers[MODEL_MAX_SHAPES];
  json_object *not_understood; /* by key, why */
} model;

/* Both fill a zeroed model, which needs model_free even after a failure. */
bool model_read(const char *path, model *self, diagnostic *error);
bool model_from_json(json_object *root, model *self, diagnostic *error);
void model_free(model *self);

static inline bool layer_is_recurrent(const layer_shape *self) {
  return self->kind == LAYER_MAMBA2 || self->kind == LAYER_DELTA;
}

#endif
