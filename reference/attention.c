/* A block of rows walks its keys twice, a chunk at a time: first for each row's largest logit, and
 * then for the weighted sums. So memory does not grow with the length, and all the rows share the
 * work of widening a key to float64. */
#include "reference/attention.h"

#include <cblas.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "reference/dtype.h"
#include "reference/element.h"
#include "reference/packed_cache.h"

enum { CHUNK_KEYS = 256 };

typedef struct {
  attention_place place;
  attention_range visible;
  double sink;
  double top; /* the largest logit, or the sink */
  attention_sums sums;
} row_state;

typedef struct {
  const attention_batch *batch;
  int count;
  row_state *rows;
  double *q;   /* [count, head_dim] */
  double *out; /* [count, v_dim] */

  int64_t first_key; /* of the current chunk */
  int keys;
  double *weights; /* [count, keys]: logits, and then weights */
  double *widened; /* [keys, head_dim] of k, or [keys, v_dim] of v */
  double norms[CHUNK_KEYS];
} block;

static double per_head(const hr_tensor *tensor, int head, double otherwise) {
  return hr_present(tensor) ? element_get(tensor, head * tensor->stride[0]) : otherwise;
}

static double norm(const double *values, int count) {
  return sqrt(cblas_ddot(count, values, 1, values, 1));
}

static int clamp_to_chunk(const block *self, int64_t key) {
  const int64_t index = key - self->first_key;
  return index < 0 ? 0 : index > self->keys ? self->keys : (int)index;
}

/* Moves to the first chunk from `key` on that any row sees. False where there is none. */
static bool seek_chunk(block *self, int64_t key) {
  attention_range seen = {INT64_MAX, 0};
  for (const row_state *row = self->rows; row < self->rows + self->count; row++) {
    if (row->visible.end <= key || row->visible.begin == row->visible.end) continue;
    if (row->visible.begin < seen.begin) seen.begin = row->visible.begin;
    if (row->visible.end > seen.end) seen.end = row->visible.end;
  }
  if (seen.end == 0) return false;
  self->first_key = seen.begin > key ? seen.begin : key;
  const int64_t left = seen.end - self->first_key;
  self->keys = left < CHUNK_KEYS ? (int)left : CHUNK_KEYS;
  return true;
}

static void widen_chunk(block *self, const hr_tensor *tensor, double scale) {
  const attention_batch *batch = self->batch;
  const attention_place place = self->rows[0].place;
  const int width = (int)tensor->shape[tensor->rank - 1];
  const int kv_head = place.head / (batch->q_heads / batch->kv_heads);
  for (int j = 0; j < self->keys; j++) {
    double *row = self->widened + (size_t)j * width;
    attention_load_key(
        tensor, attention_key_offset(batch, tensor, place.sequence, self->first_key + j, kv_head),
        row);
    self->norms[j] = fabs(scale) * norm(row, width);
  }
}

static void find_logits(block *self) {
  const attention_batch *batch = self->batch;
  const hr_attention_options *options = &batch->options;
  const int dim = batch->head_dim;
  const bool has_tree = hr_present(&batch->tree_mask);
  widen_chunk(self, &batch->k, batch->k_scale);
  cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasTrans, self->count, self->keys, dim,
              batch->k_scale * options->scale, self->q, dim, self->widened, dim, 0, self->weights,
              self->keys);
  for (int i = 0; i < self->count; i++) {
    row_state row = self->rows[i];
    double *s = self->weights + (size_t)i * self->keys;
    const int64_t position = attention_position(batch, row.place) - self->first_key;
    const double slope = per_head(&options->alibi_slopes, row.place.head, 0);
    const int end = clamp_to_chunk(self, row.visible.end);
    for (int j = clamp_to_chunk(self, row.visible.begin); j < end; j++) {
      if (has_tree && attention_tree_hides(batch, row.place, self->first_key + j)) {
        s[j] = -INFINITY;
        continue;
      }
      if (options->softcap != 0) s[j] = options->softcap * tanh(s[j] / options->softcap);
      if (fabs(s[j]) > row.sums.largest_logit) row.sums.largest_logit = fabs(s[j]);
      if (self->norms[j] > row.sums.largest_k) row.sums.largest_k = self->norms[j];
      s[j] -= slope * (double)llabs(position - j);
      if (s[j] > row.top) row.top = s[j];
    }
    self->rows[i] = row;
  }
}

static void add_weighted_values(block *self) {
  const attention_batch *batch = self->batch;
  const int dim = batch->v_dim;
  widen_chunk(self, &batch->v, batch->v_scale);
  /* Rows that do not see such a value must not get its NaN. The others have no finite tolerance. */
  for (int j = 0; j < self->keys; j++) {
    if (!isfinite(self->norms[j])) memset(self->widened + (size_t)j * dim, 0, dim * sizeof(double));
  }
  for (int i = 0; i < self->count; i++) {
    row_state *row = &self->rows[i];
    double *s = self->weights + (size_t)i * self->keys;
    const int begin = clamp_to_chunk(self, row->visible.begin);
    const int end = clamp_to_chunk(self, row->visible.end);
    for (int j = 0; j < self->keys; j++)
      s[j] = j >= begin && j < end && s[j] != -INFINITY ? exp(s[j] - row->top) : 0;
    attention_sums_add(&row->sums, s + begin, self->norms + begin, end - begin);
    /* The channels that are packed are those of the value. */
    for (int j = begin; row->sums.packed && j < end; j++) {
      const double *q = self->q + (size_t)i * batch->head_dim;
      row->sums.unpacking += s[j] * batch->options.scale * batch->options.scale *
                             packed_rounded_squares(q, self->widened + (size_t)j * dim);
    }
  }
  cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, self->count, dim, self->keys,
              batch->v_scale, self->weights, self->keys, self->widened, dim, 1, self->out, dim);
}

static void start_row(const block *self, int index, attention_place place) {
  const attention_batch *batch = self->batch;
  const double sink = per_head(&batch->options.sinks, place.head, -INFINITY);
  self->rows[index] = (row_state){
      .place = place,
      .visible = attention_visible(batch, place),
      .sink = sink,
      .top = sink,
      .sums = {.dtype = dtype_judged_as(batch->q.dtype), .packed = batch->k.dtype == HR_U8}};
  element_load_row(&batch->q, attention_query_offset(batch, &batch->q, place),
                   self->q + (size_t)index * batch->head_dim);
}

/* A row with no key and no sink has zeros, and an lse of minus infinity. */
static attention_row finish_row(const block *self, int index) {
  const attention_batch *batch = self->batch;
  const row_state *row = &self->rows[index];
  double *out = self->out + (size_t)index * batch->v_dim;
  const double total = row->sums.weight + (row->sink == -INFINITY ? 0 : exp(row->sink - row->top));
  for (int i = 0; total != 0 && i < batch->v_dim; i++) out[i] /= total;
  const double q_norm = norm(self->q + (size_t)index * batch->head_dim, batch->head_dim);
  const attention_row_norms norms = {.head_dim = batch->head_dim,
                                     .v_dim = batch->v_dim,
                                     .scaled_q_norm = fabsf(batch->options.scale) * q_norm,
                                     .out_norm = norm(out, batch->v_dim),
                                     .total_weight = total};
  return (attention_row){row->place, out, row->top + log(total),
                         attention_tolerance_of(&row->sums, &norms)};
}

static void compute(block *self) {
  int64_t chunks = 0;
  for (int64_t key = 0; seek_chunk(self, key); key = self->first_key + self->keys, chunks++)
    find_logits(self);
  for (int64_t key = 0; seek_chunk(self, key); key = self->first_key + self->keys) {
    if (chunks > 1) find_logits(self); /* a lone chunk's are still there */
    add_weighted_values(self);
  }
}

bool attention_reference(const attention_batch *batch, const attention_place *places, int count,
                         attention_visitor *visit, void *data) {
  const size_t rows = (size_t)count;
  const size_t widths = (size_t)batch->head_dim + batch->v_dim;
  block self = {.batch = batch, .count = count};
  self.rows = malloc(rows * sizeof *self.rows);
  self.q = calloc(rows * widths, sizeof(double));
  self.weights = malloc(CHUNK_KEYS * (rows + widths) * sizeof(double));
  const bool ok = self.rows && self.q && self.weights;
  if (ok) {
    self.out = self.q + rows * batch->head_dim;
    self.widened = self.weights + rows * CHUNK_KEYS;
    for (int i = 0; i < count; i++) start_row(&self, i, places[i]);
    compute(&self);
    for (int i = 0; i < count; i++) {
      const attention_row row = finish_row(&self, i);
      visit(&row, data);
    }
  }
  free(self.rows);
  free(self.q);
  free(self.weights);
  return ok;
}
