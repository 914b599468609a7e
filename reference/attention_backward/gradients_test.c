/* The gradients against finite differences of the forward reference, all in float64. */
#include "reference/attention_backward/gradients.h"

#include "reference/attention.h"
#include "reference/element.h"
#include "tests/unit.h"

/* The sequences have fewer queries than keys, more, no keys, and no queries. */
enum { SEQUENCES = 4, QUERIES = 10, KEYS = 11, HEADS = 4, KV_HEADS = 2, HEAD_DIM = 3, V_DIM = 2 };
static const int32_t query_ends[] = {0, 3, 8, 10, 10};
static const int32_t key_ends[] = {0, 6, 9, 9, 11};

enum { MOST = QUERIES * HEADS * HEAD_DIM, KINDS = GRADIENT_SINK + 1 };
static const int counts[KINDS] = {MOST, KEYS *KV_HEADS *HEAD_DIM, KEYS *KV_HEADS *V_DIM, HEADS};

static double inputs[KINDS][MOST], gradients[KINDS][MOST];
static double out[MOST], dout[MOST], lse[QUERIES * HEADS];
static const double slopes[HEADS] = {0.5, 0.25, 0, 0.125};

static hr_tensor rows_of(const double *data, int64_t rows, int64_t heads, int64_t width) {
  return (hr_tensor){(uintptr_t)data, HR_F64, 3, {rows, heads, width}, {heads * width, width, 1}};
}

static hr_tensor per_head(const double *data) {
  return (hr_tensor){(uintptr_t)data, HR_F64, 1, {HEADS}, {1}};
}

static backward_batch batch_with(hr_attention_options options) {
  const hr_prefill_problem problem = {.batch = SEQUENCES,
                                      .q = rows_of(inputs[GRADIENT_Q], QUERIES, HEADS, HEAD_DIM),
                                      .k = rows_of(inputs[GRADIENT_K], KEYS, KV_HEADS, HEAD_DIM),
                                      .v = rows_of(inputs[GRADIENT_V], KEYS, KV_HEADS, V_DIM),
                                      .out = rows_of(out, QUERIES, HEADS, V_DIM),
                                      .lse = rows_of(lse, QUERIES, HEADS, 1),
                                      .host_cu_seqlens_q = query_ends,
                                      .host_cu_seqlens_k = key_ends,
                                      .options = options};
  return (backward_batch){attention_batch_of_prefill(&problem),
                          rows_of(dout, QUERIES, HEADS, V_DIM), HR_F16, HEADS};
}

static void keep_forward(const attention_row *row, void *unused) {
  (void)unused;
  const int64_t index =
      (query_ends[row->place.sequence] + row->place.query) * HEADS + row->place.head;
  memcpy(out + index * V_DIM, row->out, V_DIM * sizeof *out);
  lse[index] = row->lse;
}

static double loss(const attention_batch *batch) {
  attention_place at;
  for (at.sequence = 0; at.sequence < SEQUENCES; at.sequence++) {
    for (at.query = 0; at.query < attention_q_len(batch, at.sequence); at.query++) {
      for (at.head = 0; at.head < HEADS; at.head++)
        assert_true(attention_reference(batch, &at, 1, keep_forward, NULL));
    }
  }
  double sum = 0;
  for (int i = 0; i < QUERIES * HEADS * V_DIM; i++) sum += out[i] * dout[i];
  return sum;
}

static void keep_gradient(const gradient_row *row, void *unused) {
  (void)unused;
  const attention_place at = row->place;
  const int64_t widths[] = {HEAD_DIM, HEAD_DIM, V_DIM, 1};
  const int64_t index = row->kind == GRADIENT_SINK ? at.head
                        : row->kind == GRADIENT_Q
                            ? (query_ends[at.sequence] + at.query) * HEADS + at.head
                            : (key_ends[at.sequence] + at.query) * KV_HEADS + at.head;
  memcpy(gradients[row->kind] + index * widths[row->kind], row->values,
         widths[row->kind] * sizeof(double));
  assert_true(row->tolerance > 0 && row->tolerance < 0.1);
}

static void find_gradients(const backward_batch *batch) {
  attention_place places[KEYS];
  for (int32_t sequence = 0; sequence < SEQUENCES; sequence++) {
    const int queries = attention_q_len(&batch->forward, sequence);
    const int keys = attention_kv_len(&batch->forward, sequence);
    for (int32_t head = 0; head < HEADS; head++) {
      for (int32_t i = 0; i < KEYS; i++) places[i] = (attention_place){sequence, i, head};
      assert_true(!queries ||
                  backward_reference_queries(batch, places, queries, keep_gradient, NULL));
      assert_true(!keys || head >= KV_HEADS ||
                  backward_reference_keys(batch, places, keys, keep_gradient, NULL));
    }
  }
  for (int32_t head = 0; hr_present(&batch->forward.options.sinks) && head < HEADS; head++)
    assert_true(backward_reference_sink(batch, head, keep_gradient, NULL));
}

static void check(hr_attention_options options) {
  const double step = 1e-5;
  for (int i = 0; i < MOST; i++) {
    dout[i] = cos(1.7 * i * i);
    for (int kind = 0; kind < KINDS; kind++) {
      inputs[kind][i] = 1.5 * sin((2.3 + kind) * (i + 1) * (i + 2));
      gradients[kind][i] = NAN;
    }
  }
  const backward_batch batch = batch_with(options);
  loss(&batch.forward);
  find_gradients(&batch);
  for (int kind = 0; kind < (hr_present(&options.sinks) ? KINDS : GRADIENT_SINK); kind++) {
    for (int i = 0; i < counts[kind]; i++) {
      const double kept = inputs[kind][i];
      inputs[kind][i] = kept + step;
      const double above = loss(&batch.forward);
      inputs[kind][i] = kept - step;
      const double below = loss(&batch.forward);
      inputs[kind][i] = kept;
      assert_near(gradients[kind][i], (above - below) / (2 * step), 1e-8);
    }
  }
}

TEST(without_a_mask) { check((hr_attention_options){.scale = 0.75F}); }

TEST(with_queries_that_see_no_key) { check((hr_attention_options){.scale = 2, .causal = true}); }

TEST(with_every_option) {
  check((hr_attention_options){0.75F, 1.5F, 2, true, per_head(inputs[GRADIENT_SINK]),
                               per_head(slopes)});
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(without_a_mask),
                                     cmocka_unit_test(with_queries_that_see_no_key),
                                     cmocka_unit_test(with_every_option)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
