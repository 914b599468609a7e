/* The judge, on outputs that no kernel made. */
#include <math.h>

#include "harness/cases/ops/attention/attention.h"
#include "harness/cases/suite/expand.h"
#include "harness/cases/tensor/view.h"
#include "reference/attention.h"
#include "reference/element.h"
#include "tests/unit.h"

static diagnostic error;

static void make_inputs(workload *load, const test_case *spec) {
  *load = (workload){.spec = *spec};
  assert_true(op_describe(load) && op_make_inputs(load));
}

static attention_batch batch_of(const workload *load) {
  hr_tensor views[load->tensor_count];
  op_problem bound;
  hr_prefill_problem prefill;
  hr_decode_problem decode;
  workload_views(load, NULL, views);
  load->spec.op->bind(load, views, &bound);
  if (views[TENSOR_Q].rank == 3)
    return attention_batch_of_prefill(memcpy(&prefill, &bound, sizeof prefill));
  return attention_batch_of_decode(memcpy(&decode, &bound, sizeof decode));
}

static void store_row(const attention_row *row, void *data) {
  const attention_batch *batch = data;
  const int64_t offset = attention_query_offset(batch, &batch->out, row->place);
  for (int i = 0; i < batch->v_dim; i++)
    element_store(batch->out.dtype, element_at(&batch->out, offset + i), row->out[i]);
  element_store(HR_F32,
                element_at(&batch->lse, attention_query_offset(batch, &batch->lse, row->place)),
                row->lse);
}

/* Writes the reference's own answer, rounded. */
static void store_right_outputs(const workload *load) {
  attention_batch batch = batch_of(load);
  attention_place place;
  for (place.sequence = 0; place.sequence < batch.sequences; place.sequence++) {
    for (place.query = 0; place.query < attention_q_len(&batch, place.sequence); place.query++) {
      for (place.head = 0; place.head < batch.q_heads; place.head++) {
        assert_true(attention_reference(&batch, &place, 1, store_row, &batch));
      }
    }
  }
}

static verdict verdict_on(const workload *load, const judge_request *request) {
  verdict answer = {0};
  assert_true(load->spec.op->judge(load, request, &answer));
  return answer;
}

static double judge(const workload *load, const judge_request *request) {
  return verdict_on(load, request).error_over_tolerance;
}

static case_list cases_from(int random_count, const char *const *words) {
  setting_group arguments = {0};
  case_list cases = {0};
  for (; *words; words++) assert_true(group_add_argument(&arguments, *words, &error));
  assert_true(random_count ? expand_random(&builtin_ops, random_count, &arguments, &cases, &error)
                           : expand_suite(&builtin_ops, &(suite){0}, &arguments, &cases, &error));
  group_free(&arguments);
  return cases;
}

TEST(the_right_answer_passes_and_zeros_fail_wherever_there_is_a_key) {
  case_list cases =
      cases_from(150, (const char *[]){"op=prefill,decode,mla_decode", "q_len=1,3", "q_heads=1,2,6",
                                       "kv_heads=1", "kv_len=0,1,70", NULL});
  for (int i = 0; i < cases.count; i++) {
    workload load;
    make_inputs(&load, &cases.items[i].spec);
    store_right_outputs(&load);
    assert_true(judge(&load, &(judge_request){0}) <= 0.5);
    workload_fill(&load, TENSOR_OUT, INITIALIZE_NORMAL, 0, 0);
    assert_int_equal(judge(&load, &(judge_request){0}) > 1, case_get(&load.spec, KV_LEN) > 0);
    workload_free(&load);
  }
  case_list_free(&cases);
}

typedef struct {
  workload load, witness;
} right_twice;

static void make_right_twice(right_twice *self, const char *op_word) {
  case_list cases = cases_from(0, (const char *[]){op_word, "batch=9", "ragged=true", "q_heads=8",
                                                   "kv_heads=4", "q_len=30", "head_dim=8", NULL});
  self->witness = (workload){0};
  make_inputs(&self->load, &cases.items[0].spec);
  store_right_outputs(&self->load);
  assert_true(workload_swap_outputs(&self->load, &self->witness));
  store_right_outputs(&self->load);
  case_list_free(&cases);
}

static void free_both(right_twice *self) {
  workload_free_spare(&self->witness);
  workload_free(&self->load);
}

static void add_to_element(const workload *load, int tensor_index, int64_t index, double change) {
  const hr_tensor view = workload_host_view(load, tensor_index);
  element_store(view.dtype, element_at(&view, index), element_get(&view, index) + change);
}

TEST(a_sampled_check_finds_one_bad_element_anywhere) {
  for (int bits = 0; bits < 4; bits++) {
    right_twice both;
    make_right_twice(&both, bits & 1 ? "op=prefill" : "op=decode");
    const int tensor_index = bits & 2 ? TENSOR_OUT : TENSOR_LSE;
    const hr_tensor output = workload_host_view(&both.load, tensor_index);
    const int64_t count = view_element_count(&output);
    const judge_request with_witness = {true, &both.witness, 1, 0};
    int missed_by_the_sample = 0;
    for (int64_t index = 11; index < count; index += count / 13) {
      const double right = element_get(&output, index);
      if (isinf(right)) continue;
      add_to_element(&both.load, tensor_index, index, 0.05);
      missed_by_the_sample += judge(&both.load, &(judge_request){true, &both.load, 1, 0}) <= 1;
      assert_true(judge(&both.load, &with_witness) > 1);
      assert_true(judge(&both.load, &(judge_request){true, NULL, 1, 1e9}) > 1);
      element_store(output.dtype, element_at(&output, index), right);
    }
    assert_true(missed_by_the_sample > 0);
    free_both(&both);
  }
}

TEST(rows_that_nothing_confirms_are_unchecked) {
  right_twice both;
  make_right_twice(&both, "op=prefill");
  const verdict confirmed = verdict_on(&both.load, &(judge_request){true, &both.witness, 1, 0});
  assert_true(confirmed.unchecked_share == 0);
  assert_true(confirmed.judged_share > 0 && confirmed.judged_share < 0.5);
  const verdict alone = verdict_on(&both.load, &(judge_request){true, NULL, 1, 0});
  assert_true(alone.unchecked_share > 0.5);
  assert_true(fabs(alone.judged_share + alone.unchecked_share - 1) < 1e-9);
  const verdict afforded = verdict_on(&both.load, &(judge_request){true, NULL, 1, 1e9});
  assert_true(afforded.unchecked_share == 0 && afforded.judged_share == 1);
  assert_true(verdict_on(&both.load, &(judge_request){0}).judged_share == 1);
  free_both(&both);
}

TEST(a_wrong_witness_hides_no_fault_and_makes_none) {
  right_twice both;
  make_right_twice(&both, "op=prefill");
  const hr_tensor lse = workload_host_view(&both.load, TENSOR_LSE);
  const int64_t count = view_element_count(&lse);
  for (int64_t index = 0; index < count; index += 2)
    add_to_element(&both.witness, TENSOR_LSE, index, 100);
  const judge_request request = {true, &both.witness, 1, 1e9};
  const verdict right = verdict_on(&both.load, &request);
  assert_true(right.error_over_tolerance <= 0.5 && right.unchecked_share == 0);
  assert_true(verdict_on(&both.load, &(judge_request){true, &both.witness, 1, 0}).unchecked_share >
              0);
  for (int64_t index = 1; index < count; index += 2 * (count / 22)) {
    if (isinf(element_get(&lse, index))) continue;
    add_to_element(&both.load, TENSOR_LSE, index, 0.01);
    assert_true(judge(&both.load, &request) > 1);
    add_to_element(&both.load, TENSOR_LSE, index, -0.01);
  }
  free_both(&both);
}

TEST(a_vast_pool_is_touched_only_round_its_used_pages) {
  case_list cases =
      cases_from(0, (const char *[]){"op=decode", "kv_len=40", "pool_pages=2000000", NULL});
  workload load;
  make_inputs(&load, &cases.items[0].spec);
  const attention_batch batch = batch_of(&load);
  const int32_t *pages = element_at(&batch.page_table, 0);
  assert_true(pages[0] == 1999999 || pages[1] == 1999999 || pages[2] == 1999999);
  assert_true(workload_touched_bytes(&load) < 200000);
  assert_false(isnan(element_get(&batch.v, attention_key_offset(&batch, &batch.v, 0, 39, 0))));
  assert_true(isnan(element_get(&batch.v, attention_key_offset(&batch, &batch.v, 0, 40, 0))));
  assert_true(isnan(element_get(&batch.k, pages[0] * batch.k.stride[0] - 1)));
  workload_free(&load);
  case_list_free(&cases);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(the_right_answer_passes_and_zeros_fail_wherever_there_is_a_key),
      cmocka_unit_test(a_sampled_check_finds_one_bad_element_anywhere),
      cmocka_unit_test(rows_that_nothing_confirms_are_unchecked),
      cmocka_unit_test(a_wrong_witness_hides_no_fault_and_makes_none),
      cmocka_unit_test(a_vast_pool_is_touched_only_round_its_used_pages),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
