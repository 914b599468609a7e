/* A unit is a row of dq; or a key's rows of dk and dv; or a head's dsinks. They are numbered in
 * that order, and within it as they lie in the outputs. */
#include <stdlib.h>

#include "harness/base/text.h"
#include "harness/cases/ops/attention_backward/backward.h"
#include "harness/cases/ops/coverage.h"
#include "reference/attention_backward/tolerance.h"
#include "reference/dtype.h"

enum { BLOCK_ROWS = 32, PAIR_FLOPS = 512 /* for the exponential and the tolerance's sums */ };
enum { SAMPLED_SEQUENCES = 2, SAMPLED_KV_HEADS = 1, SAMPLED_ROWS = 16 };

typedef struct {
  gradient_kind kind; /* GRADIENT_K stands for both dk and dv */
  attention_place place;
} unit;

typedef struct {
  const workload *load;
  backward_batch batch;
  const workload *witness;
  verdict *answer;
  int32_t group; /* query heads for each KV head */
  int64_t first_key, first_sink;

  /* The units that are being judged, and where each block of them starts. */
  unit *units;
  int64_t *block_starts;
} judge;

static attention_place place_in(const int32_t *ends, int32_t sequences, int32_t heads,
                                int64_t row) {
  attention_place place = {.head = (int32_t)(row % heads)};
  for (int32_t end = sequences; end - place.sequence > 1;) {
    const int32_t middle = place.sequence + (end - place.sequence) / 2;
    *(ends[middle] <= row / heads ? &place.sequence : &end) = middle;
  }
  place.query = (int32_t)(row / heads - ends[place.sequence]);
  return place;
}

static unit unit_at(const judge *self, int64_t index) {
  const attention_batch *of = &self->batch.forward;
  if (index < self->first_key)
    return (unit){GRADIENT_Q, place_in(of->cu_seqlens_q, of->sequences, of->q_heads, index)};
  if (index >= self->first_sink)
    return (unit){GRADIENT_SINK, {.head = (int32_t)(index - self->first_sink)}};
  return (unit){GRADIENT_K,
                place_in(of->cu_seqlens_k, of->sequences, of->kv_heads, index - self->first_key)};
}

static int64_t offset_of(const judge *self, const hr_tensor *tensor, unit at) {
  const attention_batch *of = &self->batch.forward;
  if (at.kind == GRADIENT_SINK) return at.place.head * tensor->stride[0];
  if (at.kind == GRADIENT_Q) return attention_query_offset(of, tensor, at.place);
  return attention_key_offset(of, tensor, at.place.sequence, at.place.query, at.place.head);
}

static verdict_row row_at(const judge *self, unit at) {
  const int tensor_index = TENSOR_DQ + (int)at.kind;
  const workload_tensor *tensor = &self->load->tensors[tensor_index];
  return (verdict_row){.tensor_index = tensor_index,
                       .offset = offset_of(self, &tensor->view, at),
                       .expected_offset = offset_of(self, &tensor->expected, at),
                       .length = at.kind == GRADIENT_SINK ? 1 : tensor->view.shape[2]};
}

static double terms_of(const judge *self, unit at) {
  const attention_batch *of = &self->batch.forward;
  if (at.kind == GRADIENT_SINK) return of->cu_seqlens_q[of->sequences];
  const attention_range range =
      at.kind == GRADIENT_Q ? attention_visible(of, at.place) : backward_queries_of(of, at.place);
  return (double)(range.end - range.begin) * (at.kind == GRADIENT_Q ? 1 : self->group);
}

static int64_t rows_of(int64_t index, void *data) {
  const judge *self = data;
  return index >= self->first_key && index < self->first_sink ? 2 : 1;
}

/* Plain loops take about twice the time of a matrix product. */
static double flops_of(int64_t index, void *data) {
  const judge *self = data;
  const attention_batch *of = &self->batch.forward;
  return (terms_of(self, unit_at(self, index)) + 8) *
         (12.0 * of->head_dim + 8.0 * of->v_dim + PAIR_FLOPS);
}

static int32_t kv_head_of(const judge *self, unit at) {
  return at.kind == GRADIENT_K ? at.place.head : at.place.head / self->group;
}

static bool samples(const judge *self, int purpose, int64_t index, int64_t count, int64_t wanted) {
  return verdict_samples(workload_seed(self->load, purpose), index, count, wanted);
}

static bool in_sample(int64_t index, void *data) {
  const judge *self = data;
  const attention_batch *of = &self->batch.forward;
  const unit at = unit_at(self, index);
  if (at.kind == GRADIENT_SINK) return true;
  const int32_t row = at.place.query;
  const int32_t length = at.kind == GRADIENT_Q ? attention_q_len(of, at.place.sequence)
                                               : attention_kv_len(of, at.place.sequence);
  const bool at_tile_edge = row <= 256 && (row + 1) % 64 <= 1;
  return (at_tile_edge || samples(self, TENSOR_Q, row, length, SAMPLED_ROWS)) &&
         samples(self, TENSOR_K, at.place.sequence, of->sequences, SAMPLED_SEQUENCES) &&
         samples(self, TENSOR_V, kv_head_of(self, at), of->kv_heads, SAMPLED_KV_HEADS);
}

static double dispute_of_row(const judge *self, unit at, double terms) {
  const verdict_row row = row_at(self, at);
  const verdict_difference found = verdict_differ(self->answer, self->load, self->witness, &row);
  const hr_dtype dtype = self->load->tensors[row.tensor_index].view.dtype;
  return found.distance / tolerance_least(dtype, (int)row.length, terms, found.norm);
}

static double dispute_of(int64_t index, void *data) {
  const judge *self = data;
  const unit at = unit_at(self, index);
  const double terms = terms_of(self, at);
  const double dispute = dispute_of_row(self, at, terms);
  if (at.kind != GRADIENT_K) return dispute;
  return fmax(dispute, dispute_of_row(self, (unit){GRADIENT_V, at.place}, terms));
}

typedef struct {
  const judge *judge;
  verdict *part;
} block_judge;

static void compare_row(const gradient_row *found, void *data) {
  const block_judge *self = data;
  const attention_place at = found->place;
  verdict_row row = row_at(self->judge, (unit){found->kind, at});
  row.reference = found->values;
  row.tolerance = found->tolerance;
  if (!isfinite(row.tolerance)) {
    self->part->undefined_cause =
        "their inputs hold an infinity or a NaN, or are so large that a gradient overflows or "
        "float32 cannot settle it";
  }
  if (!verdict_compare(self->part, self->judge->load, &row)) return;
  if (found->kind == GRADIENT_SINK) {
    TEXT_APPEND(self->part->worst, "head %d", at.head);
  } else {
    TEXT_APPEND(self->part->worst, "sequence %d, %s %d, head %d", at.sequence,
                found->kind == GRADIENT_Q ? "query" : "key", at.query, at.head);
  }
}

static bool judge_block(int64_t index, verdict *part, void *data) {
  const judge *self = data;
  const unit *first = &self->units[self->block_starts[index]];
  const int count = (int)(self->block_starts[index + 1] - self->block_starts[index]);
  block_judge comparing = {self, part};
  if (first->kind == GRADIENT_SINK)
    return backward_reference_sink(&self->batch, first->place.head, compare_row, &comparing);
  attention_place places[BLOCK_ROWS];
  for (int n = 0; n < count; n++) places[n] = first[n].place;
  return (first->kind == GRADIENT_Q ? backward_reference_queries : backward_reference_keys)(
      &self->batch, places, count, compare_row, &comparing);
}

/* Zero for units that can share a block. */
static int order_of_blocks(const judge *self, const unit *a, const unit *b) {
  if (a->kind != b->kind) return (int)a->kind - (int)b->kind;
  if (a->kind == GRADIENT_SINK) return a->place.head - b->place.head;
  return (a->place.sequence - b->place.sequence) ?: kv_head_of(self, *a) - kv_head_of(self, *b);
}

static int order_of_units(const void *first, const void *second, void *data) {
  const unit *a = first;
  const unit *b = second;
  return order_of_blocks(data, a, b)
             ?: (a->place.query - b->place.query) ?: a->place.head - b->place.head;
}

static int64_t cut_into_blocks(const judge *self, int64_t count) {
  int64_t blocks = 0;
  for (int64_t i = 0; i < count; i++) {
    if (i == 0 || i - self->block_starts[blocks - 1] == BLOCK_ROWS ||
        order_of_blocks(self, &self->units[i - 1], &self->units[i]) != 0) {
      self->block_starts[blocks++] = i;
    }
  }
  self->block_starts[blocks] = count;
  return blocks;
}

static bool judge_units(const int64_t *indices, int64_t count, void *data) {
  judge *self = data;
  self->units = malloc(count * sizeof *self->units);
  self->block_starts = malloc((count + 1) * sizeof *self->block_starts);
  bool ok = self->units && self->block_starts;
  if (ok) {
    double flops = 0;
    for (int64_t i = 0; i < count; i++) {
      self->units[i] = unit_at(self, indices[i]);
      flops += flops_of(indices[i], self);
    }
    qsort_r(self->units, count, sizeof *self->units, order_of_units, self);
    const int64_t blocks = cut_into_blocks(self, count);
    ok = verdict_run_tasks(self->answer, blocks, flops / (double)blocks, judge_block, self);
  }
  free(self->units);
  free(self->block_starts);
  return ok;
}

bool prefill_backward_judge(const workload *self, const judge_request *request, verdict *answer) {
  const attention_batch of = packed_host_batch(self);
  judge state = {.load = self,
                 .batch = {.forward = of,
                           .dout = workload_host_view(self, TENSOR_DOUT),
                           .dtype = dtype_judged_as(of.q.dtype),
                           .heads_a_rank = of.q_heads / (int32_t)case_get(&self->spec, TP)},
                 .witness = request->witness,
                 .answer = answer,
                 .group = of.q_heads / of.kv_heads,
                 .first_key = of.q.shape[0] * of.q_heads};
  state.first_sink = state.first_key + of.k.shape[0] * of.kv_heads;
  const coverage_units units = {
      .count = state.first_sink + (hr_present(&of.options.sinks) ? of.q_heads : 0),
      .comparison_nanoseconds = 100 + of.head_dim + of.v_dim,
      .data = &state,
      .rows = rows_of,
      .flops = flops_of,
      .in_sample = in_sample,
      .dispute = dispute_of,
      .judge = judge_units};
  return coverage_judge(&units, request, answer);
}
