/* What a family's code settles and its config may leave unsaid, as the keys that would say it. A
 * key that the config does have comes first. */
#include <fnmatch.h>

#include "harness/base/text.h"
#include "harness/cases/model/keys/keys.h"

typedef struct {
  const char *model_types; /* an extended glob */
  const char *keys;
} family;

static const family families[] = {
    {"@(gemma|gemma2|vaultgemma)", "{'head_dim': 256, 'sliding_window_pattern': 2}"},
    {"gemma3?(_text)",
     "{'head_dim': 256, 'num_attention_heads': 8, 'num_key_value_heads': 4,"
     " 'query_pre_attn_scalar': 256, 'sliding_window': 4096, 'sliding_window_pattern': 6}"},
    {"gemma3n*", "{'head_dim': 256, 'softmax_scale': 1, 'sliding_window_pattern': 5}"},
    {"gemma4*", "{'head_dim': 256, 'softmax_scale': 1, 'sliding_window_pattern': 6}"},
    {"@(cohere2|exaone4|exaone_moe|olmo3|cwm)", "{'sliding_window_pattern': 4}"},
    {"gpt_oss", "{'sinks': true, 'sliding_window_pattern': 2}"},
    {"@(deepseek_v4|flint|granite?(moe)_swa|hy_v4*)", "{'sinks': true}"},
    {"mimo_v2*", "{'add_swa_attention_sink_bias': true}"},
    {"qwen3_@(next|5*)", "{'full_attention_interval': 4}"},
    {"qwen[23]?(_moe)", "{'use_sliding_window': false}"},
    {"bamba", "{'attn_layer_indices': []}"},
    {"bloom", "{'alibi': true}"},
    {"gpt_neo", "{'softmax_scale': 1}"},
    {"@(distilbert|modernbert|vit|bert-generation)", "{'is_causal': false}"},
};

/* Inside another config, as in LLaVA's, transformers saves only what differs from these. */
static const family defaults[] = {
    {"@(llama|qwen2)", "{'num_hidden_layers': 32, 'hidden_size': 4096, 'num_attention_heads': 32}"},
    {"@(mistral|mixtral)",
     "{'num_hidden_layers': 32, 'hidden_size': 4096, 'num_attention_heads': 32,"
     " 'num_key_value_heads': 8}"},
    {"@(gemma2|gemma3_text)",
     "{'num_hidden_layers': 26, 'num_attention_heads': 8, 'num_key_value_heads': 4}"},
};

static json_object *find(const family *table, int count, const char *model_type) {
  for (int i = 0; model_type && i < count; i++) {
    if (fnmatch(table[i].model_types, model_type, FNM_EXTMATCH) == 0)
      return json_tokener_parse(table[i].keys);
  }
  return NULL;
}

json_object *family_keys(const char *model_type) {
  return find(families, COUNT_OF(families), model_type);
}

json_object *family_defaults(const char *model_type) {
  return find(defaults, COUNT_OF(defaults), model_type);
}
