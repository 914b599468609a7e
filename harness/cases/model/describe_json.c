#include <math.h>

#include "harness/cases/model/describe.h"

const char *layer_kind_name(layer_kind kind) {
  static const char *const names[] = {
      [LAYER_ATTENTION] = "attention", [LAYER_MLA] = "mla",     [LAYER_SPARSE_MLA] = "sparse_mla",
      [LAYER_MAMBA2] = "mamba2",       [LAYER_DELTA] = "delta", [LAYER_OTHER] = "other"};
  return names[kind];
}

/* NAN is null. */
static void set_whole(json_object *to, const char *key, double value) {
  if (fabs(value) < 0x1p63) {
    json_set_integer(to, key, (int64_t)value);
  } else {
    json_set_real(to, key, value);
  }
}

static void add_shape(json_object *to, const layer_shape *shape) {
  if (shape->kind == LAYER_OTHER) {
    json_set_text(to, "what", shape->what);
  } else if (layer_is_recurrent(shape)) {
    const bool delta = shape->kind == LAYER_DELTA;
    set_whole(to, "heads", shape->heads);
    set_whole(to, delta ? "key_heads" : "groups", shape->groups);
    set_whole(to, "head_dim", shape->head_dim);
    set_whole(to, delta ? "v_dim" : "state_dim", shape->v_dim);
    if (delta) json_set_bool(to, "channel_gate", shape->channel_gate);
  } else {
    const bool plain = shape->kind == LAYER_ATTENTION;
    set_whole(to, "q_heads", shape->heads);
    if (plain) set_whole(to, "kv_heads", shape->groups);
    set_whole(to, "head_dim", plain ? shape->head_dim : shape->latent_dim);
    set_whole(to, "v_dim", plain ? shape->v_dim : shape->latent_v_dim);
    if (plain || shape->window) set_whole(to, "window", shape->window);
    set_whole(to, plain ? "chunk" : "topk", plain ? shape->chunk : shape->topk);
    if (plain || shape->sinks) json_set_bool(to, "sinks", shape->sinks);
    if (shape->unmasked) json_set_bool(to, "causal", false);
    if (shape->cross) json_set_bool(to, "cross", true);
  }
}

json_object *model_to_json(const model *self) {
  json_object *object = json_object_new_object(), *layers = json_add_array(object, "layers");
  for (int i = 0; i < self->count; i++) {
    json_object *layer = json_object_new_object();
    json_set_text(layer, "kind", layer_kind_name(self->layers[i].shape.kind));
    set_whole(layer, "count", self->counted ? (double)self->layers[i].count : NAN);
    add_shape(layer, &self->layers[i].shape);
    json_object_array_add(layers, layer);
  }
  json_object *keys = json_add_array(object, "not_understood");
  json_object_object_foreach(self->not_understood, key, why) {
    (void)why;
    json_object_array_add(keys, json_object_new_string(key));
  }
  return object;
}

void needs_add_json(json_object *to, model_load load, const model_needs *needs) {
  set_whole(to, "tp", load.tp);
  set_whole(to, "batch", load.batch);
  set_whole(to, "kv_len", load.length);
  set_whole(to, "cache_bytes", needs->cache_bytes);
  set_whole(to, "weight_bytes", needs->weight_bytes);
}

void answer_add_json(json_object *to, fit_answer answer) {
  json_object_object_add(to, "fits",
                         answer == FIT_UNKNOWN ? NULL : json_object_new_boolean(answer == FIT_YES));
}

void fit_add_json(json_object *to, const model_fit *fit, double memory) {
  set_whole(to, "memory_bytes", memory);
  answer_add_json(to, fit->answer);
  set_whole(to, "left_bytes", fit->left_bytes);
  set_whole(to, "longest_context", fit->longest_context);
  set_whole(to, "largest_batch", fit->largest_batch);
  set_whole(to, "smallest_tp", fit->smallest_tp ?: NAN);
}
