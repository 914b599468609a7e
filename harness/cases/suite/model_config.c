#include "harness/cases/suite/model_config.h"

#include <math.h>
#include <string.h>
#include <strings.h>

#include "harness/base/text.h"

#define KEYS(...) ((const char *const[]){__VA_ARGS__, NULL})

static const char *const head_keys[] = {
    "num_attention_heads", "n_head",          "n_heads", "decoder_attention_heads",
    "attention_heads",     "num_query_heads", NULL};
static const char *const state_keys[] = {"ssm_state_size", "mamba_d_state", "mamba_state_dim",
                                         "state_size",     "d_state",       NULL};
static const char *const hidden_keys[] = {"hidden_size", "n_embd", "n_embed",
                                          "d_model",     "dim",    NULL};

/* The language model's own object, and those in it that group a layer's keys. */
enum { MAIN, ATTENTION_GROUP, SSM_GROUP, SCOPE_COUNT };

typedef struct {
  json_object *scopes[SCOPE_COUNT];
  bool failed; /* the first bad value is in `error` */
  diagnostic *error;
} config;

static json_object *member(json_object *object, const char *key) {
  json_object *value = NULL;
  json_object_object_get_ex(object, key, &value);
  return value;
}

/* The first of the keys that is there and not null. */
static json_object *find(const config *self, const char *const *keys, const char **key) {
  for (; *keys; keys++) {
    for (int i = 0; i < SCOPE_COUNT; i++) {
      json_object *value = member(self->scopes[i], *keys);
      if (key) *key = *keys;
      if (value) return value;
    }
  }
  return NULL;
}

static void complain(config *self, const char *key, json_object *value, const char *wanted) {
  if (!self->failed)
    diagnostic_set(self->error, EXIT_BAD_INPUT, "\"%s\" is %.100s; it must be %s", key,
                   json_line(value), wanted);
  self->failed = true;
}

/* A number, or 0 where it is absent or "auto". */
static double real(config *self, const char *const *keys) {
  const char *key = NULL;
  json_object *value = find(self, keys, &key);
  double number = 0;
  if (!value || strcasecmp(json_object_get_string(value), "auto") == 0) return 0;
  if (text_to_real(json_object_get_string(value), &number) && number >= 0) return number;
  complain(self, key, value, "a number, and not negative");
  return 0;
}

static double size(config *self, const char *const *keys) {
  const char *key = NULL;
  json_object *value = find(self, keys, &key);
  const double number = real(self, keys);
  if (number != floor(number)) complain(self, key, value, "a whole number");
  return number;
}

static bool is(const config *self, const char *key, const char *text) {
  json_object *value = find(self, KEYS(key), NULL);
  return value && strcasecmp(json_object_get_string(value), text) == 0;
}

static double either(double given, double otherwise) { return given ? given : otherwise; }

static double share_of(config *self, double width, double parts, const char *wanted) {
  if (width > 0 && parts > 0 && fmod(width, parts) == 0) return width / parts;
  if (!self->failed) {
    diagnostic_set(
        self->error, EXIT_BAD_INPUT, "it gives no %s, and %s", wanted,
        width > 0 ? "its width does not divide evenly" : "no hidden_size to work that out from");
  }
  self->failed = true;
  return 0;
}

static double read_kv_heads(config *self, double q_heads) {
  if (is(self, "multi_query", "true") && !is(self, "new_decoder_architecture", "true")) return 1;
  if (is(self, "multi_query_attention", "true"))
    return either(size(self, KEYS("multi_query_group_num")), 1);
  return either(size(self, KEYS("num_key_value_heads", "num_kv_heads", "n_head_kv", "n_kv_heads",
                                "kv_n_heads", "num_query_groups")),
                q_heads);
}

/* Whether a list of layer kinds has one whose name holds `word`. */
static bool lists_layer(json_object *kinds, const char *word) {
  return strcasestr(json_line(kinds), word) != NULL;
}

static void read_window(config *self, model_attention *layer) {
  const char *const *keys =
      KEYS("sliding_window", "sliding_window_size", "attention_window_size", "window_size");
  json_object *given = find(self, keys, NULL);
  const bool off = is(self, "use_sliding_window", "false") ||
                   (given && strchr("-f", *json_object_get_string(given)));
  layer->window = off ? 0 : size(self, keys); /* -1 and false also switch it off */

  json_object *kinds = find(self, KEYS("layer_types", "attention_layers"), NULL);
  if (kinds) {
    if (!lists_layer(kinds, "sliding") && !lists_layer(kinds, "local")) layer->window = 0;
    layer->has_global_layers = lists_layer(kinds, "full") || lists_layer(kinds, "global");
  } else if (is(self, "use_sliding_window", "true") &&
             find(self, KEYS("max_window_layers"), NULL)) {
    const double global_layers = size(self, KEYS("max_window_layers"));
    if (global_layers >= either(size(self, KEYS("num_hidden_layers")), INFINITY)) layer->window = 0;
    layer->has_global_layers = global_layers > 0;
  } else {
    /* Older Gemma configs leave their alternation unsaid, and only they have the last key. */
    layer->has_global_layers = is(self, "cache_implementation", "hybrid") ||
                               find(self,
                                    KEYS("sliding_window_pattern", "_sliding_window_pattern",
                                         "global_attn_every_n_layers", "query_pre_attn_scalar"),
                                    NULL);
  }
  layer->has_global_layers |= layer->window == 0;
}

static double read_scale(config *self) {
  const double inverse_square = real(self, KEYS("query_pre_attn_scalar"));
  if (inverse_square > 0) return 1 / sqrt(inverse_square);
  if (is(self, "scale_attn_weights", "false")) return 1;
  return real(self, KEYS("attention_multiplier", "softmax_scale"));
}

/* With YaRN, DeepSeek folds the square of its attention factor into the scale. */
static double yarn_factor(config *self) {
  config rope = {
      {find(self, KEYS("rope_scaling", "rope_parameters"), NULL)}, self->failed, self->error};
  const double stretch = real(&rope, KEYS("factor"));
  const double factor =
      stretch > 1 ? 1 + 0.1 * real(&rope, KEYS("mscale_all_dim")) * log(stretch) : 1;
  self->failed = rope.failed;
  return factor * factor;
}

static void read_latent(config *self, model_attention *layer) {
  const double rope = size(self, KEYS("qk_rope_head_dim"));
  layer->kv_heads = layer->q_heads;
  layer->v_dim = size(self, KEYS("qk_nope_head_dim")); /* values have no rotary part */
  layer->head_dim = layer->v_dim + rope;
  layer->latent_dim = layer->latent_v_dim + rope;
  if (layer->head_dim == rope)
    complain(self, "qk_nope_head_dim", NULL, "given beside kv_lora_rank");
  layer->scale = either(layer->scale, yarn_factor(self) / sqrt(layer->head_dim));
}

static void read_attention(config *self, double heads, model_attention *layer) {
  const double hidden = size(self, hidden_keys);
  layer->q_heads = heads;
  layer->scale = read_scale(self);
  layer->latent_v_dim = size(self, KEYS("kv_lora_rank"));
  if (layer->latent_v_dim > 0) {
    read_latent(self, layer);
  } else {
    layer->kv_heads = read_kv_heads(self, heads);
    layer->head_dim =
        size(self, KEYS("head_dim", "attention_head_dim", "kv_channels", "d_kv", "head_size"));
    if (layer->head_dim == 0) layer->head_dim = share_of(self, hidden, heads, "head_dim");
  }
  layer->v_dim = either(size(self, KEYS("v_head_dim")), either(layer->v_dim, layer->head_dim));
  layer->softcap = real(self, KEYS("attn_logit_softcapping"));
  layer->alibi = is(self, "alibi", "true") || is(self, "position_embedding_type", "alibi");
  /* gpt-oss has sinks and no key for them; swiglu_limit marks that architecture. */
  layer->sinks =
      is(self, "sinks", "true") || is(self, "attention_sinks", "true") ||
      is(self, "model_type", "gpt_oss") ||
      (find(self, KEYS("swiglu_limit"), NULL) && find(self, KEYS("initial_context_length"), NULL));
  read_window(self, layer);
  layer->encoder_heads = size(self, KEYS("encoder_attention_heads"));
  if (layer->encoder_heads > 0)
    layer->encoder_head_dim = share_of(self, hidden, layer->encoder_heads, "encoder head size");
}

static void read_ssm(config *self, bool hybrid, model_ssm *layer) {
  /* The original Mamba-2 checkpoints name the layer and leave its sizes at their defaults. */
  const bool defaults = is(self, "layer", "mamba2");
  const double state_dim = either(size(self, state_keys), defaults ? 128 : 0);
  if (state_dim == 0) return;
  /* In a hybrid, the plain names belong to attention. */
  double heads = size(
      self, KEYS("mamba_num_heads", "mamba_n_heads", "n_mamba_heads", hybrid ? NULL : "num_heads"));
  double head_dim = size(self, KEYS("mamba_head_dim", "mamba_d_head", "mamba_headdim", "headdim",
                                    hybrid ? NULL : "head_dim"));
  if (head_dim == 0 && defaults) head_dim = 64;
  if (heads == 0 && head_dim == 0) return; /* Mamba-1, which has no heads */
  const double expansion = either(real(self, KEYS("mamba_expand", "expand")), 2);
  const double width =
      either(size(self, KEYS("mamba_d_ssm", "d_ssm")), expansion * size(self, hidden_keys));
  if (heads == 0) heads = share_of(self, width, head_dim, "count of Mamba heads");
  if (head_dim == 0) head_dim = share_of(self, width, heads, "Mamba head_dim");
  const double groups = size(
      self, KEYS("mamba_n_groups", "mamba_ngroups", "mamba_num_groups", "n_groups", "ngroups"));
  *layer = (model_ssm){heads, head_dim, state_dim, either(groups, 1)};
}

static json_object *language_model(json_object *root) {
  for (const char *const *key =
           KEYS("text_config", "llm_config", "language_config", "thinker_config");
       *key; key++) {
    json_object *nested = json_member(root, *key, json_type_object);
    if (nested) return language_model(nested);
  }
  return root;
}

static bool refuse_unknown(diagnostic *error) {
  diagnostic_set(error, EXIT_BAD_INPUT,
                 "it describes no attention or Mamba-2 layer. For attention, looked for");
  for (int i = 0; head_keys[i]; i++) TEXT_APPEND(error->text, " %s,", head_keys[i]);
  TEXT_APPEND(error->text, " or num_heads; for Mamba-2, for");
  for (int i = 0; state_keys[i]; i++) TEXT_APPEND(error->text, " %s,", state_keys[i]);
  TEXT_APPEND(error->text, " beside a count or size of heads; at the top level and in text_config");
  return false;
}

bool model_config_read(json_object *root, model_config *model, diagnostic *error) {
  json_object *text = language_model(root);
  config self = {{text, member(text, "attn_config"), member(text, "ssm_cfg")}, false, error};
  const config outer = {{text, root}, false, error};
  *model = (model_config){.bf16 = is(&outer, "torch_dtype", "bfloat16") ||
                                  is(&outer, "dtype", "bfloat16")};

  double heads = size(&self, head_keys);
  read_ssm(&self, heads > 0, &model->ssm);
  if (heads == 0 && !find(&self, state_keys, NULL)) heads = size(&self, KEYS("num_heads"));
  if (heads > 0) read_attention(&self, heads, &model->attention);
  return !self.failed && (heads > 0 || model->ssm.heads > 0 || refuse_unknown(error));
}
