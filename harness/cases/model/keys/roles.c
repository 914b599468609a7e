/* Which layers are attention, which are recurrent and which are neither. Families say so with a
 * list of names, a string of letters, a list of numbers or a period. */
#include <math.h>
#include <string.h>

#include "harness/base/text.h"
#include "harness/cases/model/keys/keys.h"

#define NAME_LISTS KEYS("layer_types", "layers_block_type", "attention_layers")

static const char CONVOLUTION[] = "short convolution";

static layer_role other_role(layer_shape *other, layer_shape shape) {
  if (other->kind == LAYER_NONE) *other = shape;
  return ROLE_OTHER;
}

static layer_role unknown_role(const config *keys, const char *key, json_object *value,
                               layer_shape *other) {
  config_doubt_value(keys, key, value);
  return other_role(other, other_shape("%s in %s", json_line(value), key));
}

/* A list that is too short repeats. False if the key is absent. */
static bool entry_of(const config *keys, const char *const *names, const char **key,
                     json_object **entry) {
  json_object *list = config_find(keys, names, key);
  const int length = list_length(list);
  if (list && !length) config_doubt_value(keys, *key, list);
  if (length) *entry = json_object_array_get_idx(list, keys->layer % length);
  return length > 0;
}

static layer_role from_names(const config *keys, layer_shape *other) {
  const struct {
    layer_role role;
    const char *const *names;
    const char *what;
  } known[] = {
      {ROLE_NONE, KEYS("mlp", "moe"), NULL},
      {ROLE_ATTENTION, KEYS("attention"), NULL},
      {ROLE_FULL, KEYS("full_attention", "full", "global", "global_attention"), NULL},
      {ROLE_SLIDING, KEYS("sliding_attention", "sliding", "local", "local_attention"), NULL},
      {ROLE_CHUNKED, KEYS("chunked_attention"), NULL},
      {ROLE_INDEXED, KEYS("indexed_attention", "deepseek_sparse_attention"), NULL},
      {ROLE_RECURRENT, KEYS("linear_attention", "mamba", "mamba2"), NULL},
      {ROLE_HYBRID, KEYS("hybrid"), NULL},
      {ROLE_OTHER, KEYS("conv"), CONVOLUTION},
      {ROLE_OTHER, KEYS("recurrent"), "gated linear recurrence"},
      {ROLE_OTHER, KEYS("compressed_sparse_attention", "heavily_compressed_attention"),
       "compressed attention"},
  };
  const char *key = NULL;
  json_object *name = NULL;
  if (!entry_of(keys, NAME_LISTS, &key, &name) && !entry_of(keys, KEYS("block_types"), &key, &name))
    return ROLE_UNSAID;
  for (int i = 0; name && i < COUNT_OF(known); i++) {
    if (text_find(known[i].names, json_object_get_string(name)) < 0) continue;
    return known[i].what ? other_role(other, other_shape("%s", known[i].what)) : known[i].role;
  }
  return unknown_role(keys, key, name, other);
}

static const char *letters_of(const config *keys) {
  return json_object_get_string(config_find(keys, KEYS("hybrid_override_pattern"), NULL)) ?: "";
}

static layer_role from_letters(const config *keys, layer_shape *other) {
  const char *letters = letters_of(keys);
  if (!*letters) return ROLE_UNSAID;
  const char letter[] = {letters[keys->layer % strlen(letters)], '\0'};
  if (*letter == 'M') return ROLE_RECURRENT;
  if (*letter == '*') return ROLE_ATTENTION;
  if (*letter == '-' || *letter == 'E') return ROLE_NONE;
  json_object *value = json_object_new_string(letter);
  const layer_role role = unknown_role(keys, "hybrid_override_pattern", value, other);
  json_object_put(value);
  return role;
}

/* A list of 0 and 1. */
static layer_role from_bits(const config *keys, const char *key, layer_role zero, layer_role one,
                            layer_shape *other) {
  json_object *bit = NULL;
  if (!entry_of(keys, KEYS(key), &key, &bit)) return ROLE_UNSAID;
  const int found = text_find(KEYS("0", "1", "false", "true"), json_line(bit));
  return found < 0 ? unknown_role(keys, key, bit, other) : found % 2 ? one : zero;
}

/* A list of layers' numbers, which start from `first`. */
static layer_role from_numbers(const config *keys, const char *const *names, int first,
                               layer_role listed, layer_role unlisted) {
  const char *key = NULL;
  json_object *list = config_find(keys, names, &key);
  if (!list) return ROLE_UNSAID;
  if (!json_object_is_type(list, json_type_array)) config_doubt_value(keys, key, list);
  for (int i = 0; i < list_length(list); i++) {
    json_object *number = json_object_array_get_idx(list, i);
    if (!json_object_is_type(number, json_type_int)) config_doubt_value(keys, key, number);
    if (json_object_get_int(number) == keys->layer + first) return listed;
  }
  return unlisted;
}

static layer_role from_period(const config *keys) {
  const double last = config_size(keys, KEYS("full_attention_interval", "layer_group_size"));
  const double period = either(config_size(keys, KEYS("attn_layer_period")), last);
  const double offset = config_size(keys, KEYS("attn_layer_offset"));
  if (period == 0) return ROLE_UNSAID;
  return fmod(keys->layer, period) == (last ? last - 1 : offset) ? ROLE_ATTENTION : ROLE_RECURRENT;
}

/* These replace the attention of the layers that they name. */
static layer_role from_replacements(const config *keys, layer_shape *other) {
  const config sparse = config_inside(keys, "sparse_attention_config");
  const bool sparse_on = config_flag(&sparse, "use_sparse_attention", true);
  const double blocks = config_size(&sparse, KEYS("sparse_topk_blocks"));
  const double block_size = config_size(&sparse, KEYS("sparse_block_size"));
  config_find(&sparse,
              KEYS("sparse_disable_index_value", "sparse_index_dim", "sparse_init_block",
                   "sparse_local_block", "sparse_num_index_heads", "sparse_score_type"),
              NULL);
  if (config_flag(&sparse, "sparse_attention_freq", blocks > 0) && sparse_on) {
    return other_role(other, other_shape("block-sparse attention: the top %.0f blocks of %.0f keys",
                                         blocks, block_size));
  }
  const double ratio = config_size(keys, KEYS("compress_ratios"));
  if (config_has(keys, "compress_ratios"))
    config_find(keys, KEYS("index_topk", "index_head_dim"), NULL);
  if (ratio > 0) return other_role(other, other_shape("compressed attention, %.0f to 1", ratio));
  if (from_numbers(keys, KEYS("cross_attention_layers"), 0, ROLE_OTHER, ROLE_UNSAID))
    return other_role(other, other_shape("cross-attention to images"));
  const bool linear = config_flag(keys, "replace_with_linear", false);
  return config_flag(keys, "no_op", false) || linear ? ROLE_NONE : ROLE_UNSAID;
}

layer_role role_of_layer(const config *keys, layer_shape *other) {
  const config linear = config_inside(keys, "linear_attn_config");
  const layer_role replaced = from_replacements(keys, other), named = from_names(keys, other);
  const layer_role said[] = {
      replaced,
      named,
      from_letters(keys, other),
      from_bits(keys, "hybrid_layer_pattern", ROLE_FULL, ROLE_SLIDING, other),
      from_bits(keys, "attn_type_list", ROLE_RECURRENT, ROLE_ATTENTION, other),
      from_numbers(&linear, KEYS("full_attn_layers"), 1, ROLE_ATTENTION, ROLE_UNSAID),
      from_numbers(&linear, KEYS("kda_layers"), 1, ROLE_RECURRENT, ROLE_UNSAID),
      from_numbers(keys, KEYS("attn_layer_indices", "attn_layer_idx"), 0, ROLE_ATTENTION,
                   ROLE_RECURRENT),
      from_numbers(keys, KEYS("hybrid_layer_ids"), 0, ROLE_HYBRID, ROLE_RECURRENT),
      from_numbers(keys, KEYS("full_attn_idxs"), 0, ROLE_ATTENTION, ROLE_OTHER),
      from_period(keys),
  };
  for (int i = 0; i < COUNT_OF(said); i++) {
    /* Only full_attn_idxs leaves `other` unfilled. */
    if (said[i] == ROLE_OTHER) return other_role(other, other_shape("%s", CONVOLUTION));
    if (said[i]) return said[i];
  }
  return ROLE_UNSAID;
}

int role_list_length(const config *keys, int stated) {
  /* Some lists go on into the layers that predict further tokens. */
  const double spare = config_size(keys, KEYS("num_nextn_predict_layers"));
  int first = 0;
  for (const char *const *key =
           KEYS("layer_types", "layers_block_type", "attention_layers", "hybrid_override_pattern",
                "hybrid_layer_pattern", "attn_type_list", "block_configs", "indexer_types");
       *key; key++) {
    json_object *list = config_find(keys, KEYS(*key), NULL);
    const int length = list_length(list) ?: json_object_get_string_len(list);
    if (!length) continue;
    first = first ?: length;
    const int wanted = stated ?: first;
    if (length >= wanted && length <= wanted + spare) continue;
    char why[96];
    TEXT_SET(why, "it lists %d layers, and the model has %d", length, wanted);
    config_doubt(keys, *key, why);
  }
  return first;
}
