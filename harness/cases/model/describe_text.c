#include <math.h>
#include <string.h>

#include "harness/base/text.h"
#include "harness/cases/model/describe.h"

const char MODEL_NOT_COUNTED[] =
    "activations, workspaces, CUDA's context and graphs, partly filled pages, convolution states, "
    "the caches of vision towers and draft layers, weights that ranks repeat, gradients and "
    "optimizer state";

static double gib(double bytes) { return bytes / 0x1p30; }

static void print_shape(json_object *layer, FILE *out) {
  json_object_object_foreach(layer, key, value) {
    const char *text = json_object_get_string(value);
    if (!text || strcmp(key, "kind") == 0 || strcmp(key, "count") == 0) continue;
    if (strcmp(key, "what") == 0) {
      fputc(' ', out);
      text_write_line(out, text);
    } else if (json_object_get_boolean(value) || strcmp(key, "causal") == 0) {
      fprintf(out, " %s=%s", key, text);
    }
  }
}

void model_print(const model *self, const char *name, FILE *out) {
  json_object *all = model_to_json(self), *layers = json_get(all, "layers");
  fputs("\nLayers of ", out);
  text_write_line(out, name);
  fputs(":\n", out);
  for (int i = 0; i < self->count; i++) {
    json_object *layer = json_object_array_get_idx(layers, i);
    const model_layers *each = &self->layers[i];
    fprintf(out, "%5s %-10s", json_get_text(layer, "count") ?: "?", json_get_text(layer, "kind"));
    print_shape(layer, out);
    if (each->cached_count < each->count && !each->shape.unmasked)
      fprintf(out, " (%d reuse another's cache)", each->count - each->cached_count);
    fputc('\n', out);
  }
  json_object_put(all);
}

void needs_print(const model *self, model_load load, const model_needs *needs, FILE *out) {
  static const char *const formats[] = {
      [CACHE_16_BIT] = "", [CACHE_8_BIT] = ", 8-bit cache", [CACHE_PACKED] = ", packed cache"};
  fprintf(out, "\nOne rank at tp=%.0f batch=%.0f kv_len=%.0f%s:\n  cache and state  ", load.tp,
          load.batch, load.length, formats[load.format]);
  if (!needs->splits) {
    fputs("unknown, as this tp cannot share out the heads\n", out);
  } else if (!self->counted) {
    fputs("unknown, as the config has no num_hidden_layers\n", out);
  } else {
    fprintf(out, "%.2f GiB%s\n", gib(needs->known_bytes),
            isnan(needs->cache_bytes) ? ", without the layers that no op covers"
            : json_object_object_length(self->not_understood) ? ", going by the keys understood"
                                                              : "");
  }
  if (isnan(needs->weight_bytes)) {
    fputs("  weights          unknown; give --weights, such as --weights 140GiB\n", out);
  } else {
    fprintf(out, "  weights          %.2f GiB\n", gib(needs->weight_bytes));
  }
}

void fit_append_verdict(char *text, size_t size, const model_needs *needs, const model_fit *fit,
                        double memory) {
  if (fit->answer == FIT_YES) {
    text_append(text, size, "fits, with %.2f of %.2f GiB left", gib(fit->left_bytes), gib(memory));
  } else if (fit->answer == FIT_UNKNOWN) {
    text_append(text, size, "has %.2f GiB; no verdict without %s", gib(memory),
                isnan(needs->weight_bytes) ? "the weights" : "the whole cache");
  } else if (isnan(fit->left_bytes)) {
    text_append(text, size, "does not fit: what is known is already more than its %.2f GiB",
                gib(memory));
  } else {
    text_append(text, size, "does not fit: %.2f GiB more than its %.2f GiB", gib(-fit->left_bytes),
                gib(memory));
  }
}

static void print_limit(const char *name, double value, FILE *out) {
  if (value == FIT_UNLIMITED || value == 0) {
    fprintf(out, "    %-17s%s", name, value ? "not limited by memory" : "none");
  } else {
    fprintf(out, "    %-17s%.0f", name, value);
  }
}

void fit_print_limits(const model *self, const model_fit *fit, FILE *out) {
  if (!isnan(fit->longest_context)) {
    print_limit("longest context", fit->longest_context, out);
    if (self->context > 0 && fit->longest_context > self->context)
      fprintf(out, " (the config's own limit is %.0f)", self->context);
    fputc('\n', out);
    print_limit("largest batch", fit->largest_batch, out);
    fputc('\n', out);
  }
  if (isnan(fit->smallest_tp)) return;
  print_limit("smallest tp", fit->smallest_tp, out);
  fputc('\n', out);
}
