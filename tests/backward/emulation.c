#include "tests/backward/emulation.h"

#include <stdlib.h>

#include "harness/cases/ops/attention_backward/backward.h"
#include "harness/cases/tensor/view.h"
#include "reference/element.h"
#include "tests/unit.h"

enum { MOST_WIDTH = 256 };

typedef struct {
  attention_batch batch;
  int ways;
  float *tensors[BACKWARD_TENSOR_COUNT]; /* dense copies; the gradients start as zeros */
  float *head_dk, *head_dv;              /* one query head's part */
} emulation;

static float narrow(const emulation *self, float value) {
  uint16_t bits = 0;
  element_store(self->batch.q.dtype, &bits, value);
  return (float)element_load(self->batch.q.dtype, &bits);
}

static float narrow_if(const emulation *self, int way, float value) {
  return self->ways & way ? narrow(self, value) : value;
}

static float dot(const float *a, const float *b, int count) {
  float sum = 0;
  for (int c = 0; c < count; c++) sum += a[c] * b[c];
  return sum;
}

static void add(const emulation *self, float *sum, float x, const float *y, int count) {
  for (int c = 0; c < count; c++) sum[c] = narrow_if(self, ROUNDS_SUMS, sum[c] + x * y[c]);
}

static float *query_row(const emulation *self, int tensor, attention_place at, int64_t width) {
  return self->tensors[tensor] + (at.query * self->batch.q_heads + at.head) * width;
}

static float *key_row(const emulation *self, int tensor, attention_place at, int64_t j, int width) {
  const int group = self->batch.q_heads / self->batch.kv_heads;
  return self->tensors[tensor] + (j * self->batch.kv_heads + at.head / group) * width;
}

/* Also gives the softcap's derivative. */
static float logit_of(const emulation *self, attention_place at, int64_t j, float *derivative) {
  const hr_attention_options *options = &self->batch.options;
  const int dim = self->batch.head_dim;
  float s = options->scale *
            dot(query_row(self, TENSOR_Q, at, dim), key_row(self, TENSOR_K, at, j, dim), dim);
  float capped = options->softcap ? tanhf(s / options->softcap) : 0;
  if (self->ways & ROUGH_TANH) capped *= 1 + 0x1p-11F * sinf(40 * capped);
  if (options->softcap) s = options->softcap * capped;
  *derivative = self->ways & NO_SOFTCAP_FACTOR ? 1 : 1 - capped * capped;
  if (!hr_present(&options->alibi_slopes)) return s;
  return s - self->tensors[TENSOR_ALIBI][at.head] *
                 (float)llabs(attention_position(&self->batch, at) - j);
}

static float sink_of(const emulation *self, attention_place at) {
  return hr_present(&self->batch.options.sinks) ? self->tensors[TENSOR_SINKS][at.head] : -INFINITY;
}

/* Returns the lse. */
static float run_forward(const emulation *self, attention_place at, bool rounds, float *out) {
  const attention_range visible = attention_visible(&self->batch, at);
  const int v_dim = self->batch.v_dim;
  float unused = 0;
  float top = sink_of(self, at);
  for (int64_t j = visible.begin; j < visible.end; j++)
    top = fmaxf(top, logit_of(self, at, j, &unused));
  if (top == -INFINITY) return top;
  top -= 0.3F; /* as after lazy rescaling, so that the largest weight is rounded too */
  float total = expf(sink_of(self, at) - top);
  for (int64_t j = visible.begin; j < visible.end; j++) {
    const float weight = expf(logit_of(self, at, j, &unused) - top);
    total += weight;
    add(self, out, rounds ? narrow(self, weight) : weight, key_row(self, TENSOR_V, at, j, v_dim),
        v_dim);
  }
  for (int c = 0; c < v_dim; c++) out[c] = rounds ? narrow(self, out[c] / total) : out[c] / total;
  return top + logf(total);
}

static void run_query(const emulation *self, attention_place at) {
  const int ways = self->ways;
  const int dim = self->batch.head_dim;
  const int v_dim = self->batch.v_dim;
  const float *dout = query_row(self, TENSOR_DOUT, at, v_dim);
  const float *out = query_row(self, TENSOR_OUT, at, v_dim);
  float lse = narrow_if(self, ROUNDS_LSE, *query_row(self, TENSOR_LSE, at, 1));
  float own_out[MOST_WIDTH] = {0};
  if (ways & (OWN_FORWARD | EXACT_DELTA)) {
    lse = run_forward(self, at, !(ways & EXACT_DELTA), own_out);
    out = own_out;
  }
  const float delta = ways & NO_DELTA ? 0 : narrow_if(self, ROUNDS_DELTA, dot(dout, out, v_dim));
  if (lse == -INFINITY) return;
  if (self->tensors[TENSOR_DSINKS])
    self->tensors[TENSOR_DSINKS][at.head] -= expf(sink_of(self, at) - lse) * delta;

  const float scale = self->batch.options.scale;
  const float before = ways & SCALES_DS_FIRST ? scale : 1;
  const attention_range visible = attention_visible(&self->batch, at);
  float *dq = query_row(self, TENSOR_DQ, at, dim);
  for (int64_t j = visible.begin; j < visible.end; j++) {
    float derivative = 0;
    const float p = expf(logit_of(self, at, j, &derivative) - lse);
    const float dp =
        narrow_if(self, ROUNDS_DP, dot(dout, key_row(self, TENSOR_V, at, j, v_dim), v_dim));
    const float ds = narrow(self, before * p * (dp - delta) * derivative) * (scale / before);
    if (!(ways & DROPS_A_KEY) || j + 1 < visible.end)
      add(self, dq, ds, key_row(self, TENSOR_K, at, j, dim), dim);
    add(self, self->head_dk + j * dim, ds, query_row(self, TENSOR_Q, at, dim), dim);
    add(self, self->head_dv + j * v_dim, narrow(self, p), dout, v_dim);
  }
  if (ways & TAKES_ZERO_KEY) dq[0] += 0 * narrow(self, expf(-lse) * -delta);
}

static void move_head(const emulation *self, attention_place at, int tensor, float *part,
                      int width) {
  const float unit = (float)dtype_rounding_unit(self->batch.q.dtype);
  const float factor = self->ways & SCALES_TOO_MUCH && tensor == TENSOR_DK ? 1 + 8 * unit : 1;
  for (int64_t j = 0; j < self->batch.k.shape[0]; j++) {
    for (int c = 0; c < width; c++, *part++ = 0)
      key_row(self, tensor, at, j, width)[c] += factor * narrow_if(self, ROUNDS_EACH_HEAD, *part);
  }
}

void emulate_backward(const workload *load, int ways) {
  emulation self = {.batch = packed_host_batch(load), .ways = ways};
  for (int tensor = 0; tensor < BACKWARD_TENSOR_COUNT; tensor++) {
    const hr_tensor view = workload_host_view(load, tensor);
    if (!hr_present(&view)) continue;
    self.tensors[tensor] = test_calloc(view_element_count(&view) + 1, sizeof(float));
    for (int64_t i = 0; tensor < TENSOR_DQ && i < view_element_count(&view); i++)
      self.tensors[tensor][i] = (float)element_get(&view, i);
  }
  self.head_dk = test_calloc(self.batch.k.shape[0] + 1, MOST_WIDTH * sizeof(float));
  self.head_dv = test_calloc(self.batch.k.shape[0] + 1, MOST_WIDTH * sizeof(float));
  for (attention_place at = {0}; at.head < self.batch.q_heads; at.head++) {
    for (at.query = 0; at.query < self.batch.q.shape[0]; at.query++) run_query(&self, at);
    move_head(&self, at, TENSOR_DK, self.head_dk, self.batch.head_dim);
    move_head(&self, at, TENSOR_DV, self.head_dv, self.batch.v_dim);
  }
  for (int tensor = 0; tensor < BACKWARD_TENSOR_COUNT; tensor++) {
    const hr_tensor view = workload_output_view(load, tensor);
    if (!hr_present(&view)) continue;
    for (int64_t i = 0; tensor >= TENSOR_DQ && i < view_element_count(&view); i++)
      element_store(view.dtype, element_at(&view, i), self.tensors[tensor][i]);
    test_free(self.tensors[tensor]);
  }
  test_free(self.head_dk);
  test_free(self.head_dv);
}
