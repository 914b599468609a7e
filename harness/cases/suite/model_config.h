/* The attention and Mamba-2 layers that a Hugging Face config.json describes. It goes by the keys,
 * not the model's name. docs/models.md lists them. */
#ifndef HARNESS_CASES_SUITE_MODEL_CONFIG_H
#define HARNESS_CASES_SUITE_MODEL_CONFIG_H

#include "harness/base/json.h"

/* Sizes are whole numbers; 0 means that the model has no such thing. */
typedef struct {
  double q_heads, kv_heads, head_dim, v_dim;
  double window;
  bool has_global_layers; /* with no window */
  double softcap;
  double scale; /* 0: the usual one */
  bool sinks, alibi;
  double encoder_heads, encoder_head_dim;
  double latent_dim, latent_v_dim; /* MLA's absorbed form */
} model_attention;

typedef struct {
  double heads, head_dim, state_dim, groups;
} model_ssm;

typedef struct {
  bool bf16;
  model_attention attention;
  model_ssm ssm;
} model_config;

bool model_config_read(json_object *root, model_config *model, diagnostic *error);

#endif
