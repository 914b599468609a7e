#include "harness/cases/suite/model.h"

#include <math.h>

#include "harness/base/text.h"
#include "harness/cases/suite/model_config.h"

enum { MAX_CONFIG_BYTES = 16 << 20 };

/* Once `ok` is false, each call does nothing. */
typedef struct {
  suite *suite;
  sweep *sweep;
  bool serving, training, bf16;
  bool ok;
  diagnostic *error;
} builder;

static void set_text(builder *self, const char *name, const char *text, bool soft) {
  setting *added = self->ok ? group_add(&self->sweep->settings, name, 0, self->error) : NULL;
  self->ok = added && setting_add_value(added, text, self->error);
  if (added) added->soft = soft;
}

static void set_number(builder *self, const char *name, double value, bool soft) {
  char text[32] = "";
  text_append_real(text, sizeof text, value);
  set_text(self, name, text, soft);
}

static void fix(builder *self, const char *name, double value) {
  set_number(self, name, value, false);
}

static void suggest(builder *self, const char *name, double simulated, double serving) {
  set_number(self, name, self->serving ? serving : simulated, true);
}

static void begin_sweep(builder *self, const char *op) {
  if (self->ok) self->sweep = suite_add_sweep(self->suite, self->error);
  self->ok = self->ok && self->sweep;
  set_text(self, "op", op, false);
  set_text(self, "dtype", self->bf16 ? "bf16" : "f16", true);
}

static void add_attention(builder *self, const char *op, const model_attention *layer,
                          double window) {
  begin_sweep(self, op);
  fix(self, "q_heads", layer->q_heads);
  fix(self, "kv_heads", layer->kv_heads);
  fix(self, "head_dim", layer->head_dim);
  fix(self, "v_dim", layer->v_dim);
  fix(self, "window", fmin(window, INT32_MAX));
  fix(self, "softcap", layer->softcap);
  fix(self, "sinks", layer->sinks);
  fix(self, "alibi", layer->alibi);
  if (layer->scale > 0) fix(self, "scale", layer->scale);
}

static void add_decode(builder *self, const char *op, const model_attention *layer, double window) {
  add_attention(self, op, layer, window);
  suggest(self, "batch", 1, 16);
  suggest(self, "kv_len", 150, 8192);
}

static void add_decoder_layer(builder *self, const model_attention *layer, double window) {
  add_attention(self, "prefill", layer, window);
  suggest(self, "q_len", 40, 8192);
  if (self->training) {
    add_attention(self, "prefill_backward", layer, window);
    suggest(self, "q_len", 40, 8192);
  }
  add_decode(self, "decode", layer, window);
  if (layer->latent_dim == 0) return;
  model_attention absorbed = *layer;
  absorbed.kv_heads = 1;
  absorbed.head_dim = layer->latent_dim;
  absorbed.v_dim = layer->latent_v_dim;
  add_decode(self, "mla_decode", &absorbed, window);
}

static void add_encoder_layer(builder *self, const char *op, const model_attention *layer) {
  model_attention encoder = *layer;
  encoder.q_heads = encoder.kv_heads = layer->encoder_heads;
  encoder.head_dim = encoder.v_dim = layer->encoder_head_dim;
  add_attention(self, op, &encoder, 0);
  fix(self, "causal", false);
  suggest(self, "q_len", 40, 2048);
}

static void add_ssm(builder *self, const char *op, const model_ssm *layer) {
  begin_sweep(self, op);
  fix(self, "heads", layer->heads);
  fix(self, "groups", layer->groups);
  fix(self, "head_dim", layer->head_dim);
  fix(self, "state_dim", layer->state_dim);
}

static void add_layers(builder *self, const model_config *model) {
  const model_attention *attention = &model->attention;
  if (attention->window > 0) add_decoder_layer(self, attention, attention->window);
  if (attention->has_global_layers) add_decoder_layer(self, attention, 0);
  if (attention->encoder_heads > 0) {
    add_encoder_layer(self, "prefill", attention);
    if (self->training) add_encoder_layer(self, "prefill_backward", attention);
  }
  if (model->ssm.heads == 0) return;
  add_ssm(self, "ssd_scan", &model->ssm);
  suggest(self, "seq_len", 40, 8192);
  if (self->training) {
    add_ssm(self, "ssd_backward", &model->ssm);
    suggest(self, "seq_len", 40, 8192);
  }
  add_ssm(self, "ssm_step", &model->ssm);
  suggest(self, "batch", 1, 16);
}

bool model_read(const char *path, bool training, const device_list *devices, suite *self,
                diagnostic *error) {
  json_object *root = json_read_file(path, MAX_CONFIG_BYTES, error);
  if (!root) return false;
  model_config model;
  const bool understood = model_config_read(root, &model, error);
  json_object_put(root);
  if (!understood) return failed_at(error, "%s", path);

  builder state = {.suite = self,
                   .serving = true,
                   .training = training,
                   .bf16 = model.bf16,
                   .ok = true,
                   .error = error};
  for (int i = 0; i < devices->count; i++) {
    state.serving &= !devices->items[i].limits.simulated;
    state.bf16 &= devices->items[i].limits.bf16_mma;
  }
  self->origin = path;
  add_layers(&state, &model);
  return state.ok;
}
