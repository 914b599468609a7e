/* Which attention layers have a window or chunks, in configs that do not list them by name. */
#include <math.h>
#include <string.h>

#include "harness/cases/model/keys/keys.h"

double mask_window(const config *keys) {
  const char *const *names = KEYS("sliding_window", "sliding_window_size", "attention_window_size",
                                  "window_size", "window_length", "interleaved_sliding_window");
  json_object *given = config_value(keys, names, NULL);
  if (!config_flag(keys, "use_sliding_window", true) || !given) return 0;
  if (json_object_get_double(given) < 0 || strcmp(json_line(given), "false") == 0) return 0;
  /* MiMo's sliding_window_size leaves out the query's own key. */
  if (config_has(keys, "add_swa_attention_sink_bias") && config_has(keys, "sliding_window_size"))
    return config_size(keys, KEYS("sliding_window_size")) + 1;
  return config_size(keys, names);
}

static bool ends_period(const config *keys, double period) {
  return fmod(keys->layer + 1, period) == 0;
}

/* Despite its name, no_rope_layers has 1 for a layer with rotary embeddings. */
static bool has_rope(const config *keys) {
  const double period = either(config_size(keys, KEYS("no_rope_layer_interval")), 4);
  if (!list_length(config_find(keys, KEYS("no_rope_layers"), NULL)))
    return !ends_period(keys, period);
  return config_flag(keys, "no_rope_layers", true);
}

/* A period whose last layer is global, or letters such as "LLLG". */
static layer_role from_pattern(const config *keys) {
  const char *const *names =
      KEYS("sliding_window_pattern", "_sliding_window_pattern", "global_attn_every_n_layers",
           "global_attention_every_n_layers", "layer_switch");
  const char *key = NULL;
  json_object *pattern = config_find(keys, names, &key);
  if (!pattern) return ROLE_UNSAID;
  const char *letters = json_object_get_string(pattern);
  if (*letters && !letters[strspn(letters, "LG")])
    return letters[keys->layer % strlen(letters)] == 'G' ? ROLE_FULL : ROLE_SLIDING;
  const int period = json_object_get_int(pattern);
  if (period > 0) return ends_period(keys, period) ? ROLE_FULL : ROLE_SLIDING;
  if (mask_window(keys) > 0) config_doubt_value(keys, key, pattern);
  return ROLE_UNSAID;
}

layer_role mask_of_layer(const config *keys, layer_role role) {
  const layer_role patterned = from_pattern(keys);
  const bool rope = has_rope(keys), switched_on = config_flag(keys, "use_sliding_window", false);
  const double first_windowed = config_size(keys, KEYS("max_window_layers"));
  const double chunk = config_size(keys, KEYS("attention_chunk_size"));
  const double window = mask_window(keys);
  if (role != ROLE_ATTENTION && role != ROLE_HYBRID) return role;
  if (window == 0) return chunk > 0 && rope ? ROLE_CHUNKED : ROLE_FULL;
  if (patterned) return patterned;
  if (chunk > 0)
    config_doubt(keys, "attention_chunk_size", "no list says which layers are chunked");
  if (switched_on && config_has(keys, "no_rope_layers")) return rope ? ROLE_FULL : ROLE_SLIDING;
  if (switched_on || first_windowed > 0)
    return keys->layer < first_windowed ? ROLE_FULL : ROLE_SLIDING;
  /* Older Gemma configs leave their period unsaid. Gemma 2's alone have a softcap. */
  if (config_has(keys, "query_pre_attn_scalar")) {
    return ends_period(keys, config_has(keys, "attn_logit_softcapping") ? 2 : 6) ? ROLE_FULL
                                                                                 : ROLE_SLIDING;
  }
  if (!config_is(keys, "cache_implementation", "hybrid")) return ROLE_SLIDING;
  config_doubt(keys, "layer_types", "it is missing, so every other layer is taken to slide");
  return ends_period(keys, 2) ? ROLE_FULL : ROLE_SLIDING;
}
