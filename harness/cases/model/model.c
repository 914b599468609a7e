/* Goes through a config's layers one by one, and counts those of each shape. */
#include "harness/cases/model/model.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "harness/base/text.h"
#include "harness/cases/model/keys/keys.h"

enum {
  MAX_CONFIG_BYTES = 16 << 20,
  MAX_LAYERS = 4096,
  UNCOUNTED_LAYERS = 64, /* enough to meet each kind of a period */
};

layer_shape other_shape(const char *format, ...) {
  layer_shape shape = {.kind = LAYER_OTHER};
  char what[1024];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(what, sizeof what, format, arguments);
  va_end(arguments);
  TEXT_SET(shape.what, "%s", what);
  return shape;
}

static bool same_shape(const layer_shape *a, const layer_shape *b) {
#define SAME(member) (a->member == b->member)
  return SAME(kind) && SAME(heads) && SAME(groups) && SAME(head_dim) && SAME(v_dim) &&
         SAME(latent_dim) && SAME(latent_v_dim) && SAME(window) && SAME(chunk) && SAME(topk) &&
         SAME(softcap) && SAME(scale) && SAME(sinks) && SAME(alibi) && SAME(channel_gate) &&
         SAME(unmasked) && SAME(cross) && strcmp(a->what, b->what) == 0;
#undef SAME
}

static void add_layers(model *self, const config *keys, layer_shape shape, int count, bool cached) {
  if (shape.kind == LAYER_NONE) return;
  int i = 0;
  while (i < self->count && !same_shape(&self->layers[i].shape, &shape)) i++;
  if (i == MODEL_MAX_SHAPES) {
    if (!keys->notes->failed)
      diagnostic_set(keys->notes->error, EXIT_BAD_INPUT, "its layers have over %d shapes", i);
    keys->notes->failed = true;
    return;
  }
  if (i == self->count) self->layers[self->count++].shape = shape;
  self->layers[i].count += count;
  self->layers[i].cached_count += cached ? count : 0;
  if (shape.kind == LAYER_SPARSE_MLA) self->layers[i].index_elements += attention_index_dim(keys);
}

/* Adds the objects that hold keys for this layer alone. */
static config keys_of_layer(const config *all, int layer) {
  config keys = *all;
  keys.layer = layer;
  json_object *by_number = config_inside(all, "per_layer_config").scopes[0];
  if (json_object_is_type(by_number, json_type_object)) {
    json_object_object_foreach(by_number, name, value) {
      int64_t number = 0;
      if (text_to_integer(name, &number) && number == layer) keys.scopes[SCOPE_LAYER] = value;
    }
  }
  keys.scopes[SCOPE_BLOCK] =
      json_get(config_value(&keys, KEYS("block_configs"), NULL), "attention");
  config_mark_asked(&keys, keys.scopes[SCOPE_LAYER]);
  config_mark_asked(&keys, keys.scopes[SCOPE_BLOCK]);
  return keys;
}

/* The role of a layer that no list or period names. */
static layer_role usual_role(const model *self, const config *keys, const layer_shape *recurrent) {
  if (recurrent->kind == LAYER_NONE) return ROLE_ATTENTION;
  if (!config_find(keys, HEAD_KEYS, NULL)) return ROLE_RECURRENT;
  /* Falcon-H1 has both in every layer, and weighs them with these. */
  if (self->counted && !config_find(keys, KEYS("ssm_in_multiplier", "ssm_out_multiplier"), NULL))
    config_doubt(keys, "layer_types", "it is missing, so every layer is taken to have both kinds");
  return ROLE_HYBRID;
}

/* The last layers may reuse earlier ones' keys and values, or each run of layers its first's. */
static bool shares_cache(const config *keys, int layer_count) {
  const int run = (int)config_size(keys, KEYS("cla_share_factor"));
  const bool in_run = config_flag(keys, "use_cla", true) && run > 0 && keys->layer % run > 0;
  const double last = config_size(keys, KEYS("num_kv_shared_layers"));
  if (last > layer_count) config_doubt(keys, "num_kv_shared_layers", "it is more than the layers");
  return keys->layer >= layer_count - last || in_run;
}

static void read_layer(model *self, config keys, int layer_count) {
  layer_shape other = {0};
  const layer_shape recurrent = recurrent_shape(&keys);
  const layer_role said = role_of_layer(&keys, &other);
  const layer_role role = said ?: usual_role(self, &keys, &recurrent);
  const layer_role mask = mask_of_layer(&keys, role);
  const config sliding = config_inside(&keys, "attention_other_setting");
  if (mask == ROLE_SLIDING) keys.scopes[SCOPE_SLIDING] = sliding.scopes[0];
  layer_shape attention = attention_shape(&keys, mask);
  const bool shares = shares_cache(&keys, layer_count);

  if (role == ROLE_OTHER) {
    add_layers(self, &keys, other, 1, true);
  } else if ((role == ROLE_RECURRENT || role == ROLE_HYBRID) && recurrent.kind == LAYER_NONE) {
    add_layers(self, &keys, other_shape("a linear or hybrid layer of an unknown kind"), 1, true);
  } else if (role != ROLE_NONE) {
    if (said && !attention.kind) attention = other_shape("attention whose heads are not given");
    if (role != ROLE_RECURRENT)
      add_layers(self, &keys, attention, 1, !shares && !attention.unmasked);
    if (role == ROLE_RECURRENT || role == ROLE_HYBRID) add_layers(self, &keys, recurrent, 1, true);
  }
}

static void read_encoder(model *self, const config *keys, int layer_count) {
  const double heads = config_size(keys, KEYS("encoder_attention_heads"));
  const int count = (int)config_size(keys, KEYS("encoder_layers"));
  const bool has_encoder = config_flag(keys, "is_encoder_decoder", false);
  if (heads == 0 && has_encoder)
    config_doubt(keys, "is_encoder_decoder", "no encoder_attention_heads describes the encoder");
  if (heads == 0) return;
  layer_shape shape = attention_shape(keys, ROLE_FULL);
  shape.unmasked = shape.cross = true;
  if (has_encoder) add_layers(self, keys, shape, layer_count, true);
  shape.cross = false;
  shape.heads = shape.groups = heads;
  shape.head_dim = shape.v_dim =
      config_share(keys, config_size(keys, HIDDEN_KEYS), heads, "encoder head size");
  add_layers(self, keys, shape, count ?: layer_count, false);
  self->source_tokens = config_size(keys, KEYS("max_source_positions"));
}

/* Layers with no causal mask are counted as an encoder's, with no cache. PaliGemma's have one. */
static void doubt_unmasked_decoder(const model *self, json_object *root, const config *keys) {
  const char *classes = json_get_text(root, "architectures") ?: "";
  const bool generates = strstr(classes, "ForCausalLM") || strstr(classes, "Generation") ||
                         root != keys->scopes[SCOPE_MAIN];
  for (int i = 0; generates && i < self->count; i++) {
    if (self->layers[i].shape.unmasked)
      config_doubt(keys, "architectures", "layers with no causal mask may have a cache here");
  }
}

static int count_layers(const config *keys) {
  const char *const *names = KEYS("decoder_layers", "num_hidden_layers", "n_layer", "n_layers",
                                  "num_layers", "num_transformer_layers");
  double stated = config_size(keys, names);
  /* Each of LongCat's num_layers has two attention layers. */
  if (config_has(keys, "zero_expert_num"))
    stated = either(2 * config_size(keys, KEYS("num_layers")), stated);
  const int listed = stated > MAX_LAYERS ? 0 : role_list_length(keys, (int)stated);
  if (either(stated, listed) <= MAX_LAYERS) return (int)either(stated, listed);
  diagnostic_set(keys->notes->error, EXIT_BAD_INPUT, "it has over %d layers", MAX_LAYERS);
  keys->notes->failed = true;
  return 0;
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
  for (const char *const *key = HEAD_KEYS + 1; *key; key++) TEXT_APPEND(error->text, " %s,", *key);
  TEXT_APPEND(error->text, " or num_heads; for Mamba-2, for");
  for (const char *const *key = STATE_KEYS; *key; key++) TEXT_APPEND(error->text, " %s,", *key);
  TEXT_APPEND(error->text, " beside a count or size of heads; at the top level and in text_config");
  return false;
}

static void read_model(model *self, json_object *root, config *keys) {
  const config outer = {{keys->scopes[SCOPE_MAIN], root}, 0, keys->notes};
  self->bf16 =
      config_is(&outer, "torch_dtype", "bfloat16") || config_is(&outer, "dtype", "bfloat16");
  keys->scopes[SCOPE_ATTENTION] = config_inside(keys, "attn_config").scopes[0];
  keys->scopes[SCOPE_SSM] = config_inside(keys, "ssm_cfg").scopes[0];
  self->context = config_size(keys, KEYS("max_position_embeddings", "n_positions", "max_seq_len",
                                         "seq_length", "max_target_positions"));
  const int stated = count_layers(keys), count = stated ?: UNCOUNTED_LAYERS;
  self->counted = stated > 0;
  for (int i = 0; i < count && !keys->notes->failed; i++)
    read_layer(self, keys_of_layer(keys, i), count);
  doubt_unmasked_decoder(self, root, keys);
  read_encoder(self, keys, count);
  doubt_unknown_keys(keys, root, stated);
}

bool model_from_json(json_object *root, model *self, diagnostic *error) {
  json_object *text = language_model(root);
  json_object *family = family_keys(json_get_text(text, "model_type"));
  json_object *defaults = text == root ? NULL : family_defaults(json_get_text(text, "model_type"));
  self->not_understood = json_object_new_object();
  config_notes notes = {lh_kptr_table_new(256, NULL), self->not_understood, false, error};
  config keys = {
      {[SCOPE_MAIN] = text, [SCOPE_FAMILY] = family, [SCOPE_DEFAULTS] = defaults}, 0, &notes};
  const bool has_memory = notes.asked && notes.not_understood;
  if (has_memory) read_model(self, root, &keys);
  if (notes.asked) lh_table_free(notes.asked);
  json_object_put(family);
  json_object_put(defaults);
  if (!has_memory) return out_of_memory(error);
  if (notes.failed) return false;
  const bool is_model = self->count > 1 ||
                        (self->count && (self->counted || self->layers->shape.kind != LAYER_OTHER));
  return is_model || refuse_unknown(error);
}

bool model_read(const char *path, model *self, diagnostic *error) {
  json_object *root = json_read_file(path, MAX_CONFIG_BYTES, error);
  if (!root) return false;
  const bool ok = model_from_json(root, self, error);
  json_object_put(root);
  return ok || failed_at(error, "%s", path);
}

void model_free(model *self) {
  json_object_put(self->not_understood);
  self->not_understood = NULL;
}
