/* The parts of reading a config. Each asks for all the keys that it knows, whether or not the layer
 * needs them, so that only unknown keys are left over. */
#ifndef HARNESS_CASES_MODEL_KEYS_KEYS_H
#define HARNESS_CASES_MODEL_KEYS_KEYS_H

#include "harness/cases/model/keys/config.h"
#include "harness/cases/model/model.h"

/* What a config's lists and periods say that a layer is. */
typedef enum {
  ROLE_UNSAID,
  ROLE_NONE,      /* it mixes nothing */
  ROLE_ATTENTION, /* with its mask left to other keys */
  ROLE_FULL,
  ROLE_SLIDING,
  ROLE_CHUNKED,
  ROLE_INDEXED,
  ROLE_RECURRENT,
  ROLE_HYBRID, /* attention and a recurrent layer */
  ROLE_OTHER,
} layer_role;

/* roles.c. For ROLE_OTHER it fills `other`. */
layer_role role_of_layer(const config *keys, layer_shape *other);
/* How many layers the lists name; 0 if there is none. Doubts one that differs from `stated`. */
int role_list_length(const config *keys, int stated);

/* masks.c: `role`, or where that leaves the mask open, ROLE_FULL, ROLE_SLIDING or ROLE_CHUNKED. */
layer_role mask_of_layer(const config *keys, layer_role role);
double mask_window(const config *keys);

/* attention.c and recurrent.c. The kind is LAYER_NONE if the keys describe no such layer. */
layer_shape attention_shape(const config *keys, layer_role role);
layer_shape recurrent_shape(const config *keys);
/* The elements that the layer's indexer keeps for each token. */
double attention_index_dim(const config *keys);

/* families.c: what only a family's code says, as an object of keys that the caller frees. */
json_object *family_keys(const char *model_type);
/* Likewise, the sizes that a nested config leaves out. */
json_object *family_defaults(const char *model_type);

/* unknown.c: doubts each key that nothing asked for, and that may shape a layer or its cache. */
void doubt_unknown_keys(const config *keys, json_object *root, int layer_count);

__attribute__((format(printf, 1, 2))) layer_shape other_shape(const char *format, ...);

#endif
