/* Looks up a config's keys for one layer, and remembers which were asked for, so that the rest can
 * be checked afterwards. A null is an absent key. */
#ifndef HARNESS_CASES_MODEL_KEYS_CONFIG_H
#define HARNESS_CASES_MODEL_KEYS_CONFIG_H

#include <json-c/linkhash.h>

#include "harness/base/json.h"

#define KEYS(...) ((const char *const[]){__VA_ARGS__, NULL})
#define HIDDEN_KEYS KEYS("hidden_size", "n_embd", "n_embed", "d_model", "dim", "model_dim")
#define HEAD_KEYS                                                                   \
  KEYS("num_attention_heads_per_layer", "num_attention_heads", "n_head", "n_heads", \
       "decoder_attention_heads", "attention_heads", "num_query_heads")
#define STATE_KEYS \
  KEYS("ssm_state_size", "mamba_d_state", "mamba_state_dim", "state_size", "d_state")

typedef struct {
  struct lh_table *asked;      /* the values that were looked up, by address */
  json_object *not_understood; /* by key, why */
  bool failed;                 /* the first bad value is in `error` */
  diagnostic *error;
} config_notes;

/* The objects that are searched, in this order. */
enum {
  SCOPE_LAYER,
  SCOPE_BLOCK,
  SCOPE_SLIDING,
  SCOPE_MAIN,
  SCOPE_ATTENTION,
  SCOPE_SSM,
  SCOPE_FAMILY,
  SCOPE_DEFAULTS,
  SCOPE_COUNT
};

typedef struct {
  json_object *scopes[SCOPE_COUNT];
  int layer;
  config_notes *notes;
} config;

/* The first of the keys that is there. `key`, if given, is set to it. */
json_object *config_find(const config *self, const char *const *keys, const char **key);
bool config_has(const config *self, const char *key);
/* The same layer, with only the keys of the object under `key`. */
config config_inside(const config *self, const char *key);
void config_mark_asked(const config *self, json_object *value);

/* In these, a list gives its entry for the layer. An absent number, or "auto", is 0. */
json_object *config_value(const config *self, const char *const *keys, const char **key);
double config_real(const config *self, const char *const *keys);
double config_size(const config *self, const char *const *keys);
bool config_is(const config *self, const char *key, const char *text);
bool config_flag(const config *self, const char *key, bool fallback);

/* `width` over `parts`, in place of the missing key that `wanted` names. */
double config_share(const config *self, double width, double parts, const char *wanted);

/* The config is bad input. */
void config_complain(const config *self, const char *key, json_object *value, const char *wanted);
/* The config is read on, but gets no verdict. */
void config_doubt(const config *self, const char *key, const char *why);
void config_doubt_value(const config *self, const char *key, json_object *value);

static inline double either(double given, double otherwise) { return given ? given : otherwise; }

static inline int list_length(json_object *value) {
  return json_object_is_type(value, json_type_array) ? (int)json_object_array_length(value) : 0;
}

#endif
