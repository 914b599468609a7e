/* Random inputs hide bugs: among thousands of keys, one more or less barely moves the output. A
 * needle is a query aimed at one key, which then carries most of the weight. */
#include <math.h>
#include <stdlib.h>

#include "harness/cases/ops/attention/attention.h"
#include "reference/element.h"

enum { TILE_KEYS = 64 };

/* The keys of all sequences in order, each with a row for every KV head. */
typedef struct {
  const attention_batch *batch;
  const hr_tensor *tensor;
  int64_t *first_keys; /* of each sequence, and then the total */
} key_rows;

static int64_t key_row_offset(int64_t row, const void *data) {
  const key_rows *self = data;
  const int64_t key = row / self->batch->kv_heads;
  int32_t sequence = 0;
  for (int32_t end = self->batch->sequences; end - sequence > 1;) {
    const int32_t middle = sequence + (end - sequence) / 2;
    *(self->first_keys[middle] <= key ? &sequence : &end) = middle;
  }
  return attention_key_offset(self->batch, self->tensor, sequence, key - self->first_keys[sequence],
                              (int32_t)(row % self->batch->kv_heads));
}

static bool fill_keys(const attention_batch *batch, const hr_tensor *tensor,
                      const initializer *values) {
  const key_rows rows = {batch, tensor, calloc(batch->sequences + 1, sizeof(int64_t))};
  if (!rows.first_keys) return false;
  for (int32_t sequence = 0; sequence < batch->sequences; sequence++)
    rows.first_keys[sequence + 1] = rows.first_keys[sequence] + attention_kv_len(batch, sequence);
  workload_fill_rows(tensor, values, rows.first_keys[batch->sequences] * batch->kv_heads,
                     key_row_offset, &rows);
  free(rows.first_keys);
  return true;
}

static int64_t clamp(int64_t key, int64_t begin, int64_t end) {
  return key < begin ? begin : key >= end ? end - 1 : key;
}

/* The own position, and in turn each key that lies next to an edge of the mask. */
static int aim_at_edges(const attention_batch *batch, attention_place place, int64_t turn,
                        int64_t *keys) {
  const int64_t kv_len = attention_kv_len(batch, place.sequence);
  const attention_range visible = attention_visible(batch, place);
  const int64_t edges[] = {visible.begin, visible.end, visible.begin - 1};
  keys[0] = clamp(attention_position(batch, place), 0, kv_len);
  keys[1] = clamp(edges[turn % (batch->options.window || batch->chunk ? 3 : 2)], 0, kv_len);
  /* A tree's edges lie between neighbours: the token before, often a sibling, and the one after. */
  if (hr_present(&batch->tree_mask)) keys[1] = clamp(keys[0] + (turn % 3 ? -1 : 1), 0, kv_len);
  return 2;
}

/* The first or the last visible key of each tile in turn, from the last tile back. */
static int aim_at_tiles(const attention_batch *batch, attention_place place, int64_t turn,
                        int64_t *keys) {
  const attention_range visible = attention_visible(batch, place);
  if (visible.begin == visible.end) return 0;
  const int64_t last_tile = (visible.end - 1) / TILE_KEYS;
  const int64_t tiles = last_tile - visible.begin / TILE_KEYS + 1;
  const int64_t tile = last_tile - turn % tiles;
  const bool last_key = (turn / tiles + turn % tiles) % 2;
  keys[0] = clamp(tile * TILE_KEYS + (last_key ? TILE_KEYS - 1 : 0), visible.begin, visible.end);
  return 1;
}

/* `scratch` holds two rows. */
static void write_needles(const attention_batch *batch, attention_place place, const int64_t *keys,
                          int count, double *scratch) {
  const int dim = batch->head_dim;
  const int32_t kv_head = place.head / (batch->q_heads / batch->kv_heads);
  const double score = log(attention_kv_len(batch, place.sequence)) + 2;
  double *k = scratch;
  double *q = scratch + dim;
  for (int i = 0; i < dim; i++) q[i] = 0;
  for (int n = 0; n < count; n++) {
    attention_load_key(&batch->k,
                       attention_key_offset(batch, &batch->k, place.sequence, keys[n], kv_head), k);
    double squares = 0x1p-20; /* keeps an all-zero key from dividing by zero */
    for (int i = 0; i < dim; i++) squares += k[i] * k[i];
    for (int i = 0; i < dim; i++)
      q[i] += k[i] * score / (batch->options.scale * batch->k_scale * squares);
  }
  const int64_t offset = attention_query_offset(batch, &batch->q, place);
  for (int i = 0; i < dim; i++) {
    /* A tiny scale must not push the query past what f16 holds. */
    element_store(batch->q.dtype, element_at(&batch->q, offset + i), fmax(-6e4, fmin(q[i], 6e4)));
  }
}

static bool aim_queries(const workload *self, const attention_batch *batch, bool at_edges) {
  double *scratch = malloc(2 * sizeof(double) * batch->head_dim);
  if (!scratch) return false;
  int64_t tile_turn = case_get(&self->spec, SEED);
  attention_place place;
  for (place.sequence = 0; place.sequence < batch->sequences; place.sequence++) {
    if (attention_kv_len(batch, place.sequence) == 0) continue;
    for (place.head = 0; place.head < batch->q_heads; place.head++) {
      for (place.query = 0; place.query < attention_q_len(batch, place.sequence); place.query++) {
        int64_t keys[2];
        const int64_t edge_turn = (int64_t)place.sequence + place.head + place.query;
        const int count = at_edges ? aim_at_edges(batch, place, edge_turn, keys)
                                   : aim_at_tiles(batch, place, tile_turn++, keys);
        if (count) write_needles(batch, place, keys, count, scratch);
      }
    }
  }
  free(scratch);
  return true;
}

initializer attention_values(const workload *self, const attention_batch *batch) {
  const bool flat = case_get(&self->spec, INPUTS) == INPUTS_FLAT;
  return (initializer){INITIALIZE_NORMAL, workload_seed(self, TENSOR_V),
                       (flat ? 2048 : 0) / batch->v_scale, (flat ? 512 : 1) / batch->v_scale};
}

bool attention_generate(const workload *self, const attention_batch *batch) {
  const bool v_is_k = !self->tensors[TENSOR_V].spec.rank;
  const initializer k = {INITIALIZE_NORMAL, workload_seed(self, TENSOR_K), 0, 1 / batch->k_scale};
  const initializer v = attention_values(self, batch);
  return fill_keys(batch, &batch->k, v_is_k ? &v : &k) &&
         (v_is_k || fill_keys(batch, &batch->v, &v)) && attention_generate_queries(self, batch);
}

bool attention_generate_queries(const workload *self, const attention_batch *batch) {
  const int64_t pattern = case_get(&self->spec, INPUTS);
  const bool flat = pattern == INPUTS_FLAT;
  const bool v_is_k = !self->tensors[TENSOR_V].spec.rank;
  /* Where the large values are also the keys, the queries shrink to keep the weights flat. */
  const double flat_spread = v_is_k ? 1.0 / 8 / 512 : 1.0 / 8;
  workload_fill(self, TENSOR_Q, INITIALIZE_NORMAL, 0, flat ? flat_spread : 1);
  workload_fill(self, TENSOR_SINKS, INITIALIZE_UNIFORM, 1, 2);
  workload_fill(self, TENSOR_ALIBI, INITIALIZE_ALIBI, 0, 8.0 / batch->q_heads);
  return (pattern != INPUTS_EDGES && pattern != INPUTS_SWEEP) ||
         aim_queries(self, batch, pattern == INPUTS_EDGES);
}
