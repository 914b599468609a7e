#include "harness/cases/model/cases.h"

#include <math.h>

#include "harness/base/text.h"

enum {
  SHORT_PROMPT = 40,
  SHORT_CACHE = 150,
  SERVING_LENGTH = 8192,
  SERVING_BATCH = 16,
  CROSSED_BY_ALL = 32, /* even the short cases cross a span of this length */
  CROSSING_QUERIES = 6,
};

/* Once `ok` is false, each call does nothing. */
typedef struct {
  const model *model;
  const setting_group *arguments;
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

/* Of `start` and the values of an argument, the one that `choose` prefers. */
static double among_given(const builder *self, const char *name, double (*choose)(double, double),
                          double start) {
  const setting *given = group_find(self->arguments, name);
  for (int i = 0; given && i < given->count; i++) {
    double value = 0;
    if (text_to_real(given->values[i], &value)) start = choose(start, value);
  }
  return start;
}

static void add_attention(builder *self, const char *op, const layer_shape *layer) {
  begin_sweep(self, op);
  fix(self, "q_heads", layer->heads);
  fix(self, "kv_heads", layer->groups);
  fix(self, "head_dim", layer->head_dim);
  fix(self, "v_dim", layer->v_dim);
  fix(self, "window", fmin(layer->window, INT32_MAX));
  fix(self, "softcap", layer->softcap);
  fix(self, "sinks", layer->sinks);
  fix(self, "alibi", layer->alibi);
  if (layer->scale > 0) fix(self, "scale", layer->scale);
  if (layer->unmasked) fix(self, "causal", false);
  if (layer->chunk > 0) fix(self, "chunk", layer->chunk);
  if (layer->topk > 0) fix(self, "topk", layer->topk);
}

/* A few queries just past the end of a window, chunk or top-k, aimed at the mask's edges. One key
 * too many or too few then changes the output, and the cost is that of a decode. */
static void add_crossing(builder *self, const char *op, const layer_shape *layer, double queries) {
  const double span = layer->window + layer->chunk + layer->topk, context = self->model->context;
  const bool never_reached = context > 0 && span >= context && span > SERVING_LENGTH;
  if (span <= CROSSED_BY_ALL || never_reached || group_find(self->arguments, "kv_len")) return;
  /* Half of the queries lie in each of two chunks. */
  const double past = layer->chunk > 0 ? ceil(queries / 2) : queries + CROSSED_BY_ALL;
  const double kv_len = among_given(self, "q_len", fmax, span + past);
  add_attention(self, op, layer);
  set_text(self, "inputs", "edges", true);
  set_number(self, "q_len", queries, true);
  set_number(self, "kv_len", kv_len, true);
}

static void add_prefill(builder *self, const char *op, const layer_shape *layer) {
  /* Up to the length of its chunk or top-k, a layer is plain causal attention. */
  const double longest = layer->chunk + layer->topk ?: INFINITY;
  layer_shape plain = *layer;
  plain.chunk = plain.topk = 0;
  add_attention(self, op, &plain);
  suggest(self, "q_len", fmin(SHORT_PROMPT, longest),
          fmin(layer->unmasked ? 2048 : SERVING_LENGTH, longest));
  add_crossing(self, op, &plain, CROSSING_QUERIES);
}

static void add_decode(builder *self, const char *op, const layer_shape *layer) {
  add_attention(self, op, layer);
  suggest(self, "batch", 1, SERVING_BATCH);
  suggest(self, "kv_len", SHORT_CACHE, SERVING_LENGTH);
  add_crossing(self, op, layer, 1);
}

/* paged_prefill alone has chunks, so it stands for the decode too. */
static void add_chunked(builder *self, const layer_shape *layer) {
  const double shortest = among_given(self, "kv_len", fmin, INFINITY);
  const double longest = among_given(self, "q_len", fmax, 0);
  for (int decodes = 0; decodes < 2; decodes++) {
    add_attention(self, "paged_prefill", layer);
    suggest(self, "batch", 1, decodes ? SERVING_BATCH : 1);
    suggest(self, "q_len", fmin(decodes ? 1 : SHORT_PROMPT, shortest),
            fmin(decodes ? 1 : SERVING_LENGTH, shortest));
    suggest(self, "kv_len", fmax(SHORT_CACHE, longest), fmax(SERVING_LENGTH, longest));
  }
  add_crossing(self, "paged_prefill", layer, CROSSING_QUERIES);
}

static void add_attention_layer(builder *self, const layer_shape *layer) {
  if (layer->chunk > 0) {
    add_chunked(self, layer);
  } else {
    add_prefill(self, "prefill", layer);
  }
  if (self->training && layer_has_backward(layer)) add_prefill(self, "prefill_backward", layer);
  if (layer->unmasked || layer->chunk > 0) return;
  if (layer->kind != LAYER_SPARSE_MLA) add_decode(self, "decode", layer);
  if (layer->kind == LAYER_ATTENTION) return;
  layer_shape absorbed = *layer;
  absorbed.groups = 1;
  absorbed.head_dim = layer->latent_dim;
  absorbed.v_dim = layer->latent_v_dim;
  add_decode(self, layer->kind == LAYER_MLA ? "mla_decode" : "sparse_mla", &absorbed);
}

static void add_recurrent(builder *self, const char *op, const layer_shape *layer) {
  const bool delta = layer->kind == LAYER_DELTA;
  begin_sweep(self, op);
  fix(self, "heads", layer->heads);
  fix(self, delta ? "key_heads" : "groups", layer->groups);
  fix(self, "head_dim", layer->head_dim);
  fix(self, delta ? "v_dim" : "state_dim", layer->v_dim);
  if (delta) fix(self, "channel_gate", layer->channel_gate);
}

static void add_recurrent_layer(builder *self, const layer_shape *layer) {
  const bool delta = layer->kind == LAYER_DELTA;
  add_recurrent(self, delta ? "delta_scan" : "ssd_scan", layer);
  suggest(self, "seq_len", SHORT_PROMPT, SERVING_LENGTH);
  if (self->training && layer_has_backward(layer)) {
    add_recurrent(self, "ssd_backward", layer);
    suggest(self, "seq_len", SHORT_PROMPT, SERVING_LENGTH);
  }
  add_recurrent(self, delta ? "delta_step" : "ssm_step", layer);
  suggest(self, "batch", 1, SERVING_BATCH);
}

bool layer_has_backward(const layer_shape *self) {
  return self->kind == LAYER_ATTENTION || self->kind == LAYER_MLA || self->kind == LAYER_MAMBA2;
}

/* The cases' order does not depend on which kind of layer a model starts with. */
enum { LOCAL, GLOBAL, UNMASKED, RECURRENT, PLACE_COUNT };

static int place_of(const layer_shape *layer) {
  if (layer_is_recurrent(layer)) return RECURRENT;
  return layer->unmasked ? UNMASKED : layer->window + layer->chunk > 0 ? LOCAL : GLOBAL;
}

bool model_add_sweeps(const model *from, bool training, const device_list *devices,
                      const setting_group *arguments, suite *to, diagnostic *error) {
  builder state = {.model = from,
                   .arguments = arguments,
                   .suite = to,
                   .serving = true,
                   .training = training,
                   .bf16 = from->bf16,
                   .ok = true,
                   .error = error};
  for (int i = 0; i < devices->count; i++) {
    state.serving &= !devices->items[i].limits.simulated;
    state.bf16 &= devices->items[i].limits.bf16_mma;
  }
  for (int place = 0; place < PLACE_COUNT; place++) {
    for (int i = 0; i < from->count; i++) {
      const layer_shape *layer = &from->layers[i].shape;
      if (layer->kind == LAYER_OTHER || place_of(layer) != place) continue;
      (place == RECURRENT ? add_recurrent_layer : add_attention_layer)(&state, layer);
    }
  }
  return state.ok;
}
