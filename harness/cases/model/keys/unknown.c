/* Judges the keys that nothing asked for by the words in their names. The first rule that matches
 * decides. A key that none matches is harmless, unless it has a value for each layer or lies in an
 * object that describes one. */
#include <ctype.h>
#include <fnmatch.h>
#include <string.h>

#include "harness/base/text.h"
#include "harness/cases/model/keys/keys.h"

typedef enum {
  NEUTRAL,
  ELSEWHERE, /* harmless, with all that it holds */
  HARMLESS,
  SUSPECT,
} judgement;

/* Each pattern is a glob for one or more whole words of a key. "^" and "$" are words that stand for
 * its start and end. */
static const struct {
  judgement is;
  const char *patterns;
} rules[] = {
    /* Other parts of the model, and what is used only in training or sampling. */
    {ELSEWHERE,
     "vision visual vit image img video audio speech mm projector resampler talker token2wav "
     "code2wav mtp nextn ^_compression_config_$ ^_auto_map id2label label2id task_specific "
     "^_generation_config *dropout eps epsilon initializer loss token_id token_ids "
     "token_index_$ ^_bos_index ^_eos_index ^_pad_index ^_unk_index ^_mask_index ^_ignore_index "
     "attn_implementation attn_impl attention_implementation attention_impl flashattention "
     "flex_attention ^_output_attentions ^_output_hidden_states checkpoint* pdrop layerdrop "
     "drop_path ^_quantization_config vq_config ^_name_or_path cross_entropy "
     "flash_attn* flash_attention* init_$ init_std init_range init_floor init_scale init_method "
     "qformer perceiver ^_adapter_config ^_embd_layer ^_insert_layer_id ^_spatial ^_freeze reward "
     "^_seconds_per ^_transformers_js"},
    /* Known, and without effect on a shape or on what is counted. */
    {HARMLESS,
     "^_use_cache_$ pre_allocate_kv_cache ^_use_cache_kernel qkv_bias kv_bias kv_proj_bias "
     "proj_bias conv_bias short_conv_kernel* conv_kernel* d_conv ^_conv_l_cache mamba_chunk_size "
     "mamba_kernels mamba_hidden_act mamba_norm mamba_rms_norm ssm_multipliers ssm_*_multiplier "
     "index_n_heads theta_$ interleave_$ interleaved_$ base_freq_$ scale_q_lora scale_kv_lora "
     "kda_lower_bound kda_safe_gate mla_use_nope mla_use_output_gate kv_a_*norm kv_*norm "
     "sparse_step ^_activation_sparsity ^_hidden_mamba_act ^_chunk_size_feed_forward "
     "^_chunk_size_lm_head ^_moe shared_expert mamba_use_mlp offset_alibi "
     "^_qk_rope_head_dim shared_attention_adapter ^_use_logn_attn"},
    /* Suspect, whatever other words the key has. */
    {SUSPECT,
     "kv* key_value cache* window* sliding swa alibi indexer* compress* mamba* ssm ssd delta* "
     "gdn kda gla mla nsa dsa moba mqa gqa cla yoco rwkv lightning retention recurren* loop* "
     "cycles ut_steps relative position_bias attn_logit* prefix_lm ^_index sink sinks "
     "attention_logit* attention_every attn_every attention_layer* attn_layer* linear_attention "
     "linear_attn sparse_attention sparse_attn cross_attention cross_attn shared_attention "
     "attention_expert* attn_expert* attention_rout* attn_rout* routed_attention routed_attn "
     "attention_*_heads attn_*_heads rope_head_dim span spans lookback receptive evict* landmark* "
     "hyena ttt lru"},
    /* Feed-forward layers, norms, positions and projections. */
    {HARMLESS,
     "moe expert* router route routed routing mlp ffn ff intermediate *norm ln *rope rotary "
     "vocab embed* act activation gate gating lm_head tie tied logit* classifier summary hc "
     "per_layer_input ple attn_res residual topk_group topk_method topk_prob grouped_topk "
     "softmax_in_fp32 upcast_attn parallel_attn clip_qkv ^_q_lora_rank ^_o_lora_rank ^_o_groups "
     "^_qk_head_dim ^_true_head_dim attention_in_multiplier "
     "attention_out_multiplier attention_value_scale ^_attn_scale_$ ^_attn_temperature_tuning "
     "query_key_layer_scaling weighted_layer_sum linear_a_log linear_dt linear_allow_neg_eigval "
     "alpha_factor beta_factor ^_block_dim ^_block_multiple_of ^_block_use_swiglu ^_conv_dim "
     "time_step dt_min dt_max dt_limit ^_attention_types_$ ^_pad_key_length ^_use_mem_eff bias_$ "
     "k_dense dense_layers dense_blocks gated_attention gated_attn hash_layers parallel_block "
     "select_layer mem_blocks"},
    /* Suspect, where none of the words above explains them. */
    {SUSPECT,
     "attn* attention* *head *heads layer layers block blocks chunk* local global state states "
     "linear hybrid topk pattern interval mixer* conv* latent memory mem qk share* dilat* "
     "stride* softcap* causal bidirectional lambda cross position_embedding_type *spars* expand* "
     "key_dim key_groups max_keys value_dim value_groups v_dim k_dim k_lora v_lora d_inner "
     "top_k_tokens "
     "meta_token* register* segment_len* segment_size repeats passes depths mixing pooling_factor "
     "downsample_rate arch_layout token_budget use_softmax_$"},
};

/* Switches that change a layer by being off. */
static const char USUALLY_ON[] = "causal use_softmax_$ use_attention_$ use_full_attention_$";

/* Keys that are harmless with these values, and with no other. */
static const char *const known_values[][2] = {
    {"cache_implementation", "@(hybrid*|static|dynamic|sliding_window|offloaded*)"},
    {"position_embedding_type", "@(?(learned_)absolute|rope*|rotary|nope|none|alibi)"},
    {"@(attn|attention)_type",
     "@(original_full|full?(_attention)|multihead_attention|grouped_query_attention|mha|gqa)"},
    {"attention_method", "mla"},
    {"order_of_interleaved_layers", "local_attn_first"},
    {"mamba_ssm_?(cache_)dtype", "@(float32|float16|bfloat16|auto)"},
    {"alibi_bias_max", "8"},
    {"full_attn_mod", "1"},
};

enum { MAX_PATH = 256, MATCHING = FNM_EXTMATCH | FNM_CASEFOLD };

/* "kvCache-size" becomes "^/kv/Cache/size/$/", a path in which a glob's * stays within a word. */
static void split_words(const char *key, char words[static MAX_PATH]) {
  char *end = stpcpy(words, "^/");
  for (const char *at = key; *at && end < words + MAX_PATH - 8; at++) {
    if (at > key && isupper((unsigned char)*at) && islower((unsigned char)at[-1])) *end++ = '/';
    *end++ = isalnum((unsigned char)*at) ? *at : '/';
  }
  stpcpy(end, "/$/");
}

static bool has_words(const char *words, const char *pattern, int length) {
  char glob[96];
  for (int i = 0; i < length; i++) glob[i] = pattern[i] == '_' ? '/' : pattern[i];
  glob[length] = '\0';
  for (const char *word = words; *word; word = strchr(word, '/') + 1) {
    if (fnmatch(glob, word, FNM_CASEFOLD | FNM_PATHNAME | FNM_LEADING_DIR) == 0) return true;
  }
  return false;
}

static bool matches(const char *key, const char *patterns) {
  char words[MAX_PATH];
  split_words(key, words);
  for (const char *at = patterns; *at; at += strspn(at, " ")) {
    const int length = (int)strcspn(at, " ");
    if (has_words(words, at, length)) return true;
    at += length;
  }
  return false;
}

static judgement judge_name(const char *key) {
  for (int i = 0; i < COUNT_OF(rules); i++) {
    if (matches(key, rules[i].patterns)) return rules[i].is;
  }
  return NEUTRAL;
}

static bool is_unused(const char *key, json_object *value) {
  if (!value) return true;
  if (strcmp(json_line(value), "false") == 0) return !matches(key, USUALLY_ON);
  return text_find(KEYS("[]", "{}", "\"\""), json_line(value)) >= 0;
}

/* The length of a list, or of a string of a few capitals or signs, such as "AAB-AAB-". */
static int entry_count(json_object *value) {
  if (!json_object_is_type(value, json_type_string)) return list_length(value);
  const char *text = json_object_get_string(value);
  int kinds = 0;
  for (const char *at = text; *at; at++) {
    kinds += strchr(text, *at) == at;
    if (islower((unsigned char)*at) || *at == '.' || kinds > 4) return 0;
  }
  return (int)strlen(text);
}

typedef struct {
  const config *keys;
  int layer_count;
} search;

static void search_object(const search *self, json_object *object, const char *prefix,
                          bool describes_layer);

static void search_inside(const search *self, json_object *value, const char *path,
                          bool describes_layer) {
  char prefix[MAX_PATH];
  TEXT_SET(prefix, "%s.", path);
  search_object(self, value, prefix, describes_layer);
  for (int i = 0; i < list_length(value); i++)
    search_object(self, json_object_array_get_idx(value, i), prefix, describes_layer);
}

static void judge_key(const search *self, const char *key, json_object *value, const char *path,
                      bool describes_layer) {
  for (int i = 0; i < COUNT_OF(known_values); i++) {
    if (fnmatch(known_values[i][0], key, MATCHING) != 0) continue;
    if (fnmatch(known_values[i][1], json_object_get_string(value), MATCHING) != 0)
      config_doubt_value(self->keys, path, value);
    return;
  }
  if (lh_table_lookup_entry(self->keys->notes->asked, value)) {
    if (!strstr(key, "rope")) search_inside(self, value, path, true);
    return;
  }
  const judgement verdict = judge_name(key);
  /* Rotary settings are filed under the layers' types, which would look suspect. */
  if (verdict == ELSEWHERE || (verdict == HARMLESS && strstr(key, "rope"))) return;
  const bool per_layer = self->layer_count > 3 && entry_count(value) == self->layer_count;
  if (verdict == SUSPECT || (verdict == NEUTRAL && (describes_layer || per_layer)))
    config_doubt(self->keys, path, "it may shape the layers or their cache");
  search_inside(self, value, path, false);
}

static void search_object(const search *self, json_object *object, const char *prefix,
                          bool describes_layer) {
  json_object *language = self->keys->scopes[SCOPE_MAIN];
  if (!json_object_is_type(object, json_type_object)) return;
  json_object_object_foreach(object, key, value) {
    char path[MAX_PATH];
    TEXT_SET(path, "%s%s", prefix, key);
    /* Wrappers repeat their language model's keys, and each object has the library's own. */
    const bool repeated = object != language && !*prefix && json_get(language, key);
    const bool common = text_find(KEYS("model_type", "return_dict", "dtype"), key) >= 0;
    if (value == language) {
      search_object(self, value, "", false);
    } else if (!repeated && !common && !is_unused(key, value)) {
      judge_key(self, key, value, path, describes_layer);
    }
  }
}

void doubt_unknown_keys(const config *keys, json_object *root, int layer_count) {
  search_object(&(search){keys, layer_count}, root, "", false);
}
