/* The shape of an attention or MLA layer. */
#include <math.h>
#include <string.h>

#include "harness/base/text.h"
#include "harness/cases/model/keys/keys.h"

/* A size that sliding or global layers may have of their own. */
static double size_for(const config *keys, layer_role role, const char *sliding, const char *global,
                       double usual) {
  const double of_sliding = config_size(keys, KEYS(sliding));
  const double of_global = config_size(keys, KEYS(global));
  return either(role == ROLE_SLIDING ? of_sliding : of_global, usual);
}

static double kv_heads_of(const config *keys, layer_role role, double heads) {
  const double usual =
      config_size(keys, KEYS("num_key_value_heads_per_layer", "num_key_value_heads", "num_kv_heads",
                             "n_head_kv", "n_kv_heads", "kv_n_heads", "num_query_groups",
                             "num_attention_groups"));
  /* Unless MiMo says otherwise, its sliding layers have twice as many. */
  const bool doubled = config_has(keys, "add_swa_attention_sink_bias") && role == ROLE_SLIDING;
  const double given = size_for(keys, role, "swa_num_key_value_heads", "num_global_key_value_heads",
                                doubled ? 2 * usual : usual);
  const double group = config_size(keys, KEYS("n_heads_in_group"));
  const double groups = config_size(keys, KEYS("multi_query_group_num"));
  const bool multi_query = config_flag(keys, "multi_query", false);
  const bool one_projection = config_flag(keys, "attention_k_eq_v", true);
  if (!config_flag(keys, "new_decoder_architecture", false) && multi_query) return 1;
  if (config_flag(keys, "multi_query_attention", false)) return either(groups, 1);
  if (group > 0) return config_share(keys, heads, group, "count of KV heads");
  /* Gemma 4 heeds num_global_key_value_heads only with attention_k_eq_v. */
  return either(one_projection || role == ROLE_SLIDING ? given : usual, heads);
}

static double scale_of(const config *keys) {
  const double inverse_square = config_real(keys, KEYS("query_pre_attn_scalar"));
  const double given = config_real(keys, KEYS("attention_multiplier", "softmax_scale"));
  const bool scaled = config_flag(keys, "scale_attn_weights", true);
  if (inverse_square > 0) return 1 / sqrt(inverse_square);
  return scaled ? given : 1;
}

/* With YaRN, DeepSeek folds the square of its attention factor into the scale. */
static double yarn_factor(const config *keys) {
  const config rope = {
      {config_find(keys, KEYS("rope_scaling", "rope_parameters"), NULL)}, keys->layer, keys->notes};
  const double stretch = config_real(&rope, KEYS("factor"));
  const double factor =
      stretch > 1 ? 1 + 0.1 * config_real(&rope, KEYS("mscale_all_dim")) * log(stretch) : 1;
  return factor * factor;
}

static void read_latent(const config *keys, layer_role role, layer_shape *shape) {
  const double rope = config_size(keys, KEYS("qk_rope_head_dim"));
  const double plain = config_size(keys, KEYS("qk_nope_head_dim"));
  const double topk = config_size(keys, KEYS("index_topk"));
  if (plain == 0) config_complain(keys, "qk_nope_head_dim", NULL, "given beside kv_lora_rank");
  shape->topk = role == ROLE_SLIDING ? 0 : topk;
  shape->kind = shape->topk > 0 ? LAYER_SPARSE_MLA : LAYER_MLA;
  shape->groups = shape->heads;
  shape->head_dim = plain + rope;
  shape->v_dim = either(shape->v_dim, plain); /* values have no rotary part */
  shape->latent_dim = shape->latent_v_dim + rope;
  shape->scale = either(shape->scale, yarn_factor(keys) / sqrt(shape->head_dim));
}

static bool has_sinks(const config *keys, layer_role role) {
  const bool sliding = config_flag(keys, "add_swa_attention_sink_bias", false);
  const bool global = config_flag(keys, "add_full_attention_sink_bias", false);
  const bool all = config_flag(keys, "sinks", config_flag(keys, "attention_sinks", false));
  /* gpt-oss and DeepSeek-V4 have no key for their sinks, but only they have these. */
  return all || (role == ROLE_SLIDING ? sliding : global) || config_has(keys, "compress_ratios") ||
         (config_has(keys, "swiglu_limit") && config_has(keys, "initial_context_length"));
}

static bool is_unmasked(const config *keys) {
  const char *const key = "use_bidirectional_attention";
  const bool both_ways = config_is(keys, key, "all") ||
                         (!config_is(keys, key, "vision") && config_flag(keys, key, false));
  /* Only BERT's kin have token types. */
  const bool bert = config_has(keys, "type_vocab_size") && !config_flag(keys, "is_decoder", false);
  return !config_flag(keys, "is_causal", config_flag(keys, "causal", !both_ways && !bert));
}

static double heads_of(const config *keys, layer_role role) {
  const double plain =
      config_find(keys, STATE_KEYS, NULL) ? 0 : config_size(keys, KEYS("num_heads"));
  const double heads = either(config_size(keys, HEAD_KEYS), plain);
  return size_for(keys, role, "swa_num_attention_heads", NULL, heads);
}

static void read_mask(const config *keys, layer_role role, layer_shape *shape) {
  if (role == ROLE_SLIDING) shape->window = mask_window(keys);
  if (role == ROLE_CHUNKED) shape->chunk = config_size(keys, KEYS("attention_chunk_size"));
  if (role == ROLE_SLIDING && !shape->window && config_flag(keys, "use_sliding_window", true))
    config_doubt(keys, "sliding_window", "some layers slide, and it gives them no window");
  if (role == ROLE_CHUNKED && !shape->chunk)
    config_doubt(keys, "attention_chunk_size", "some layers are chunked, and it gives no size");
  shape->unmasked = is_unmasked(keys);
}

layer_shape attention_shape(const config *keys, layer_role role) {
  layer_shape shape = {.kind = LAYER_ATTENTION, .heads = heads_of(keys, role)};
  if (shape.heads == 0) return (layer_shape){0};
  const double head_dim =
      config_size(keys, KEYS("head_dim", "attention_head_dim", "kv_channels", "d_kv", "head_size"));
  const double doubled_width = config_size(keys, KEYS("attention_hidden_size")); /* Zamba's */
  shape.groups = kv_heads_of(keys, role, shape.heads);
  shape.head_dim = size_for(keys, role, "swa_head_dim", "global_head_dim", head_dim);
  shape.v_dim = size_for(keys, role, "swa_v_head_dim", NULL, config_size(keys, KEYS("v_head_dim")));
  shape.scale = scale_of(keys);
  shape.softcap = config_real(keys, KEYS("attn_logit_softcapping"));
  shape.alibi =
      config_flag(keys, "alibi", false) ||
      !strcmp(json_get_text(keys->scopes[SCOPE_MAIN], "position_embedding_type") ?: "", "alibi");
  shape.sinks = has_sinks(keys, role);
  shape.latent_v_dim = config_size(keys, KEYS("kv_lora_rank"));
  if (shape.latent_v_dim > 0 && !config_flag(keys, "use_mla", true))
    config_doubt(keys, "use_mla", "it is false beside kv_lora_rank");
  if (shape.latent_v_dim > 0) read_latent(keys, role, &shape);
  if (shape.head_dim == 0) {
    const double width = either(doubled_width, config_size(keys, HIDDEN_KEYS));
    shape.head_dim = config_share(keys, width, shape.heads, "head_dim");
  }
  if (doubled_width > 0) shape.scale = either(shape.scale, sqrt(2 / shape.head_dim));
  shape.v_dim = either(shape.v_dim, shape.head_dim);
  read_mask(keys, role, &shape);

  if (role == ROLE_INDEXED && shape.kind != LAYER_SPARSE_MLA)
    return other_shape("attention to the keys that an indexer selects, without MLA");
  if (shape.chunk > 0 && shape.kind != LAYER_ATTENTION) return other_shape("MLA in chunks");
  if (shape.unmasked && shape.window + shape.chunk + shape.latent_dim > 0)
    return other_shape("local or latent attention with no causal mask");
  return shape;
}

/* A layer may reuse the selection of an earlier one, and then has no indexer. */
static bool has_indexer(const config *keys) {
  const double period = either(config_size(keys, KEYS("index_topk_freq")), 1);
  const char *const offset_key = "index_skip_topk_offset";
  const double offset = config_has(keys, offset_key) ? config_size(keys, KEYS(offset_key)) : 2;
  const char *key = NULL;
  json_object *type = config_value(keys, KEYS("indexer_types", "index_topk_pattern"), &key);
  if (!type) return fmod(fmax(keys->layer - offset + 1, 0), period) == 0;
  const char *text = json_object_get_string(type);
  if (!text[strspn(text, "FS")] && keys->layer < (int)strlen(text)) return text[keys->layer] == 'F';
  const int found = text_find(KEYS("full", "shared"), text);
  if (found < 0) config_doubt_value(keys, key, type);
  return found != 1;
}

double attention_index_dim(const config *keys) {
  const double dim = config_size(keys, KEYS("index_head_dim"));
  if (dim == 0) config_doubt(keys, "index_head_dim", "it is missing beside index_topk");
  return has_indexer(keys) ? dim : 0;
}
