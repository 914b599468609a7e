#include "reference/attention.h"

#include <math.h>

#include "reference/element.h"
#include "tests/unit.h"

/* One head and two channels. Past one chunk of keys, key j is (j / KEYS, 0) and its value (1, j).
 */
enum { KEYS = 600 };

static double last_out[2];
static attention_row last;

static void keep(const attention_row *row, void *unused) {
  (void)unused;
  last = *row;
  memcpy(last_out, row->out, sizeof last_out);
}

static hr_tensor tensor_of(const void *data, hr_dtype dtype, int64_t rows) {
  return (hr_tensor){(uintptr_t)data, dtype, 3, {rows, 1, 2}, {2, 2, 1}};
}

static hr_tensor per_head(const float *value) {
  return (hr_tensor){(uintptr_t)value, HR_F32, 1, {1}, {1}};
}

/* Every query is (3, 4). */
static void compute(hr_attention_options options, int q_len, int kv_len, int query) {
  static uint16_t q[KEYS][2];
  static double k[KEYS][2], v[KEYS][2];
  for (int j = 0; j < KEYS; j++) {
    element_store(HR_F16, &q[j][0], 3);
    element_store(HR_F16, &q[j][1], 4);
    k[j][0] = (double)j / KEYS;
    v[j][0] = 1;
    v[j][1] = j;
  }
  const hr_prefill_problem problem = {.batch = 1,
                                      .q = tensor_of(q, HR_F16, q_len),
                                      .k = tensor_of(k, HR_F64, kv_len),
                                      .v = tensor_of(v, HR_F64, kv_len),
                                      .host_cu_seqlens_q = (int32_t[]){0, q_len},
                                      .host_cu_seqlens_k = (int32_t[]){0, kv_len},
                                      .options = options};
  const attention_batch batch = attention_batch_of_prefill(&problem);
  assert_true(attention_reference(&batch, &(attention_place){0, query, 0}, 1, keep, NULL));
}

#define assert_close(a, b) assert_true(fabs((a) - (b)) <= 1e-12 * fabs(b))

TEST(every_option_at_once_matches_the_formula) {
  const float slope = 0x1p-8F;
  const float sink = 2;
  compute((hr_attention_options){0.5F, 1, 550, true, per_head(&sink), per_head(&slope)}, 10, KEYS,
          4);
  const int position = KEYS - 10 + 4;
  double total = exp((double)sink);
  double weighted = 0;
  for (int j = position - 549; j <= position; j++) {
    const double weight = exp(tanh(0.5 * 3 * j / KEYS) - slope * (position - j));
    total += weight;
    weighted += weight * j;
  }
  assert_close(last.lse, log(total));
  assert_close(last_out[1], weighted / total);
}

TEST(a_row_with_no_key_is_zero) {
  const float sink = -3;
  compute((hr_attention_options){.scale = 1, .causal = true}, 5, 2, 2);
  assert_true(last.lse == -INFINITY && last_out[0] == 0 && last_out[1] == 0);
  compute((hr_attention_options){.scale = 1, .sinks = per_head(&sink)}, 1, 0, 0);
  assert_true(last.lse == -3 && last_out[0] == 0);
}

TEST(the_tolerance_of_one_key_is_as_derived) {
  compute((hr_attention_options){.scale = 2, .window = 1, .causal = true}, 1, 301, 0);
  const double v_norm = hypot(1, 300);
  const double eps = 0x1p-22 * (1 + 2 * 5 * 0.5);
  const double cut_logit = 0x1p-25 * 2 * 3; /* two channels, and a logit of 3 */
  assert_close(last.tolerance.out,
               ((0x1p-10 + cut_logit) * sqrt(2) + eps + 0x1p-25) * v_norm + 0x1p-25 * sqrt(2));
  assert_close(last.tolerance.lse, 0x1p-10 + 4 * eps + cut_logit + 0x1p-25);
}

static attention_tolerance tolerance_with_centre(double keys, double centre) {
  const attention_sums sums = {.dtype = HR_F16, .keys = keys, .weight = 1, .moment = centre};
  return attention_tolerance_of(&sums, &(attention_row_norms){.out_norm = 1, .total_weight = 1});
}

TEST(a_long_sum_may_lose_a_share_for_each_key_after_its_weight) {
  const double keys = 0x1p16 + 1;
  assert_close(tolerance_with_centre(keys, 0x1p15).out, 0x1p-10 + 0x1p-10);
  assert_close(tolerance_with_centre(keys, 0).out, 0x1p-10 + 0x1p-9);
  assert_close(tolerance_with_centre(keys, 0x1p16).out, 0x1p-10 + 0x1p-9);
  assert_close(tolerance_with_centre(0x1p30, 0).out, 0x1p-10 + 0.125);
  assert_close(attention_least_tolerance(HR_F16, 0, keys, 1).out, 0x1p-10 + 0x1p-10);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(every_option_at_once_matches_the_formula),
      cmocka_unit_test(a_row_with_no_key_is_zero),
      cmocka_unit_test(the_tolerance_of_one_key_is_as_derived),
      cmocka_unit_test(a_long_sum_may_lose_a_share_for_each_key_after_its_weight),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
