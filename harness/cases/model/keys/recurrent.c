/* The shape of a Mamba or delta-rule layer. */
#include "harness/cases/model/keys/keys.h"

static layer_shape mamba_shape(const config *keys) {
  /* The original checkpoints name the layer, if it is Mamba-2, and leave its sizes unsaid. */
  const bool defaults = config_is(keys, "layer", "mamba2");
  json_object *name = config_value(keys, KEYS("layer"), NULL);
  if (name && !defaults && !config_is(keys, "layer", "mamba1"))
    config_doubt_value(keys, "layer", name);
  const double state_dim = either(config_size(keys, STATE_KEYS), defaults ? 128 : 0);
  if (state_dim == 0 && !config_has(keys, "ssm_cfg")) return (layer_shape){0};
  config_has(keys, "chunk_size"); /* a kernel's choice here, but beside attention alone a mask */
  /* In a hybrid, the plain names belong to attention. */
  const bool hybrid = config_find(keys, HEAD_KEYS, NULL);
  double heads = config_size(
      keys, KEYS("mamba_num_heads", "mamba_n_heads", "n_mamba_heads", hybrid ? NULL : "num_heads"));
  double head_dim = config_size(keys, KEYS("mamba_head_dim", "mamba_d_head", "mamba_headdim",
                                           "headdim", hybrid ? NULL : "head_dim"));
  if (head_dim == 0 && defaults) head_dim = 64;
  const double groups = config_size(
      keys, KEYS("mamba_n_groups", "mamba_ngroups", "mamba_num_groups", "n_groups", "ngroups"));
  const double expansion = either(config_real(keys, KEYS("mamba_expand", "expand")), 2);
  const double width = either(config_size(keys, KEYS("mamba_d_ssm", "d_ssm")),
                              expansion * config_size(keys, HIDDEN_KEYS));
  /* Mamba-1 has no heads, or in Zamba has them beside a low-rank time step. */
  if ((config_has(keys, "mamba_dt_rank") && groups == 0) || heads + head_dim == 0 || state_dim == 0)
    return other_shape("Mamba-1");
  if (heads == 0) heads = config_share(keys, width, head_dim, "count of Mamba heads");
  if (head_dim == 0) head_dim = config_share(keys, width, heads, "Mamba head_dim");
  return (layer_shape){.kind = LAYER_MAMBA2,
                       .heads = heads,
                       .groups = either(groups, 1),
                       .head_dim = head_dim,
                       .v_dim = state_dim};
}

static layer_shape delta_shape(const config *keys) {
  const config group = config_inside(keys, "linear_attn_config");
  const bool kda = config_has(&group, "kda_layers");
  const double kda_heads = either(kda ? config_size(&group, KEYS("num_heads")) : 0,
                                  config_size(keys, KEYS("linear_num_heads")));
  const double kda_dim = either(kda ? config_size(&group, KEYS("head_dim")) : 0,
                                config_size(keys, KEYS("linear_head_dim")));
  const layer_shape shape = {
      .kind = LAYER_DELTA,
      .heads = either(config_size(keys, KEYS("linear_num_value_heads")), kda_heads),
      .groups = either(config_size(keys, KEYS("linear_num_key_heads")), kda_heads),
      .head_dim = either(config_size(keys, KEYS("linear_key_head_dim")), kda_dim),
      .v_dim = either(config_size(keys, KEYS("linear_value_head_dim")), kda_dim),
      .channel_gate = kda_heads > 0};
  if (shape.heads && shape.groups && shape.head_dim && shape.v_dim) return shape;
  if (shape.heads + shape.groups + shape.head_dim + shape.v_dim == 0) return (layer_shape){0};
  return other_shape("linear attention whose heads are not all given");
}

layer_shape recurrent_shape(const config *keys) {
  const layer_shape mamba = mamba_shape(keys), delta = delta_shape(keys);
  if (mamba.kind && delta.kind) return other_shape("Mamba or the delta rule; it has keys of both");
  return mamba.kind ? mamba : delta;
}
