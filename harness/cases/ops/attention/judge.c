/* A unit is one query of one head, and units are numbered as they lie in the output. */
#include <stdlib.h>

#include "harness/base/parallel.h"
#include "harness/base/text.h"
#include "harness/cases/ops/attention/attention.h"
#include "harness/cases/ops/coverage.h"
#include "reference/attention.h"
#include "reference/dtype.h"

enum { BLOCK_ROWS = 256, SCORE_FLOPS = 128 /* for the exponential and the tolerance's sums */ };
enum { SAMPLED_SEQUENCES = 2, SAMPLED_KV_HEADS = 1, SAMPLED_QUERIES = 16 };

typedef struct {
  const workload *load;
  const attention_batch *batch;
  const workload *witness;
  verdict *answer;
  int32_t group;      /* query heads for each KV head */
  int64_t even_q_len; /* of every sequence; 0 where they differ */

  /* The rows that are being judged, and where each block of them starts. */
  attention_place *places;
  int64_t *block_starts;
} judge;

static attention_place place_of(const judge *self, int64_t unit) {
  const attention_batch *batch = self->batch;
  const int64_t token = unit / batch->q_heads;
  attention_place place = {.head = (int32_t)(unit % batch->q_heads)};
  if (self->even_q_len) {
    place.sequence = (int32_t)(token / self->even_q_len);
    place.query = (int32_t)(token % self->even_q_len);
    return place;
  }
  for (int32_t end = batch->sequences; end - place.sequence > 1;) {
    const int32_t middle = place.sequence + (end - place.sequence) / 2;
    *(batch->cu_seqlens_q[middle] <= token ? &place.sequence : &end) = middle;
  }
  place.query = (int32_t)(token - batch->cu_seqlens_q[place.sequence]);
  return place;
}

static verdict_row row_at(const judge *self, int tensor_index, attention_place place) {
  const workload_tensor *tensor = &self->load->tensors[tensor_index];
  return (verdict_row){
      .tensor_index = tensor_index,
      .offset = attention_query_offset(self->batch, &tensor->view, place),
      .expected_offset = attention_query_offset(self->batch, &tensor->expected, place),
      .length = tensor_index == TENSOR_OUT ? self->batch->v_dim : 1};
}

static double keys_at(const judge *self, attention_place place) {
  const attention_range visible = attention_visible(self->batch, place);
  return (double)(visible.end - visible.begin);
}

static double flops_of(int64_t unit, void *data) {
  const judge *self = data;
  const double per_key = 2.0 * (self->batch->head_dim + self->batch->v_dim) + SCORE_FLOPS;
  return (keys_at(self, place_of(self, unit)) + 8) * per_key;
}

static bool samples(const judge *self, int purpose, int64_t index, int64_t count, int64_t wanted) {
  return verdict_samples(workload_seed(self->load, purpose), index, count, wanted);
}

static bool in_sample(int64_t unit, void *data) {
  const judge *self = data;
  const attention_batch *batch = self->batch;
  const attention_place at = place_of(self, unit);
  const bool at_tile_edge = at.query <= 256 && (at.query + 1) % 64 <= 1;
  return (at_tile_edge || samples(self, TENSOR_Q, at.query, attention_q_len(batch, at.sequence),
                                  SAMPLED_QUERIES)) &&
         samples(self, TENSOR_K, at.sequence, batch->sequences, SAMPLED_SEQUENCES) &&
         samples(self, TENSOR_V, at.head / self->group, batch->kv_heads, SAMPLED_KV_HEADS);
}

static double dispute_of(int64_t unit, void *data) {
  const judge *self = data;
  const attention_place place = place_of(self, unit);
  const verdict_row rows[] = {row_at(self, TENSOR_OUT, place), row_at(self, TENSOR_LSE, place)};
  const verdict_difference out = verdict_differ(self->answer, self->load, self->witness, &rows[0]);
  const verdict_difference lse = verdict_differ(self->answer, self->load, self->witness, &rows[1]);
  const attention_tolerance least = attention_least_tolerance(
      dtype_judged_as(self->batch->q.dtype), self->batch->v_dim, keys_at(self, place), out.norm);
  return fmax(out.distance / least.out, lse.distance / least.lse);
}

typedef struct {
  const judge *judge;
  verdict *part;
} block_judge;

static void compare(const block_judge *self, int tensor_index, attention_place place,
                    const double *reference, double tolerance) {
  verdict_row row = row_at(self->judge, tensor_index, place);
  row.reference = reference;
  row.tolerance = tolerance;
  if (!verdict_compare(self->part, self->judge->load, &row)) return;
  if (self->judge->batch->lists_slots) {
    TEXT_APPEND(self->part->worst, "token %d, head %d", place.sequence, place.head);
  } else {
    TEXT_APPEND(self->part->worst, "sequence %d, query %d, head %d", place.sequence, place.query,
                place.head);
  }
}

static void compare_row(const attention_row *row, void *data) {
  compare(data, TENSOR_OUT, row->place, row->out, row->tolerance.out);
  compare(data, TENSOR_LSE, row->place, &row->lse, row->tolerance.lse);
}

static bool judge_block(int64_t index, verdict *part, void *data) {
  const judge *self = data;
  const int64_t first = self->block_starts[index];
  return attention_reference(self->batch, self->places + first,
                             (int)(self->block_starts[index + 1] - first), compare_row,
                             &(block_judge){self, part});
}

/* Zero for rows that read the same keys and values. */
static int order_of_keys(const judge *self, const attention_place *a, const attention_place *b) {
  return a->sequence != b->sequence ? a->sequence - b->sequence
                                    : a->head / self->group - b->head / self->group;
}

static int order_of_rows(const void *first, const void *second, void *data) {
  const attention_place *a = first;
  const attention_place *b = second;
  const int order = order_of_keys(data, a, b);
  return order ? order : a->query != b->query ? a->query - b->query : a->head - b->head;
}

/* Large blocks share the most work, but each core should get one. */
static int64_t cut_into_blocks(const judge *self, int64_t count) {
  const int64_t for_each_core = (count - 1) / parallel_cores() + 1;
  const int64_t most = for_each_core < BLOCK_ROWS ? for_each_core : BLOCK_ROWS;
  int64_t blocks = 0;
  for (int64_t i = 0; i < count; i++) {
    if (i == 0 || i - self->block_starts[blocks - 1] == most ||
        order_of_keys(self, &self->places[i - 1], &self->places[i]) != 0) {
      self->block_starts[blocks++] = i;
    }
  }
  self->block_starts[blocks] = count;
  return blocks;
}

static bool judge_units(const int64_t *units, int64_t count, void *data) {
  judge *self = data;
  self->places = malloc(count * sizeof *self->places);
  self->block_starts = malloc((count + 1) * sizeof *self->block_starts);
  bool ok = self->places && self->block_starts;
  if (ok) {
    double flops = 0;
    for (int64_t i = 0; i < count; i++) {
      self->places[i] = place_of(self, units[i]);
      flops += flops_of(units[i], self);
    }
    qsort_r(self->places, count, sizeof *self->places, order_of_rows, self);
    const int64_t blocks = cut_into_blocks(self, count);
    ok = verdict_run_tasks(self->answer, blocks, flops / (double)blocks, judge_block, self);
  }
  free(self->places);
  free(self->block_starts);
  return ok;
}

static int64_t even_q_len_of(const attention_batch *batch) {
  for (int32_t sequence = 1; sequence < batch->sequences; sequence++) {
    if (attention_q_len(batch, sequence) != attention_q_len(batch, 0)) return 0;
  }
  return batch->sequences ? attention_q_len(batch, 0) : 0;
}

bool attention_judge(const workload *self, const attention_batch *batch,
                     const judge_request *request, verdict *answer) {
  judge state = {.load = self,
                 .batch = batch,
                 .witness = request->witness,
                 .answer = answer,
                 .group = batch->q_heads / batch->kv_heads,
                 .even_q_len = even_q_len_of(batch)};
  const int64_t tokens = batch->cu_seqlens_q ? batch->cu_seqlens_q[batch->sequences]
                                             : batch->sequences * batch->q.shape[1];
  const coverage_units units = {.count = tokens * batch->q_heads,
                                .comparison_nanoseconds = 100 + batch->v_dim,
                                .data = &state,
                                .flops = flops_of,
                                .in_sample = in_sample,
                                .dispute = dispute_of,
                                .judge = judge_units};
  return coverage_judge(&units, request, answer);
}
